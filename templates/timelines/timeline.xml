<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE xmeml>
<xmeml version="4">
  <sequence id="sequence-1">
    <name>{{ title }}</name>
    <duration>{{ track.duration.to_frames }}</duration>
    {% include "timelines/rate.xml" %}
    <timecode>{% include "timelines/rate.xml" %}<string>00:00:00{{ drops|yesno:";,:" }}00</string><frame>0</frame><displayformat>{{ drops|yesno:"DF,NDF" }}</displayformat></timecode>
    <media>
      <video>
        <format><samplecharacteristics>{% include "timelines/rate.xml" %}<width>{{ size.0|default:1920 }}</width><height>{{ size.1|default:1080 }}</height><pixelaspectratio>square</pixelaspectratio></samplecharacteristics></format>
        {% if size %}{% include "timelines/track.xml" with kind="video" number=1 first=True %}{% endif %}
      </video>
      <audio>{% for channel in channels %}
        {% if size %}{% include "timelines/track.xml" with kind="audio" number=forloop.counter %}
        {% else %}{% include "timelines/track.xml" with kind="audio" number=forloop.counter first=forloop.first %}{% endif %}{% endfor %}
      </audio>
    </media>
  </sequence>
</xmeml>
