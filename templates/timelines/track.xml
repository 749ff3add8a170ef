{# In and out count frames from the file's start. The file is described once, where it first occurs. #}<track>{% with whole=file.available_range %}{% widthratio whole.start_time.value 1 -1 as back %}{% for clip in track %}
  <clipitem id="{{ kind }}-{{ number }}-{{ forloop.counter }}">
    <name>{{ clip.name }}</name>
    <duration>{{ whole.duration.to_frames }}</duration>
    {% include "timelines/rate.xml" %}
    <start>{{ clip.range_in_parent.start_time.to_frames }}</start>
    <end>{{ clip.range_in_parent.end_time_exclusive.to_frames }}</end>
    <in>{{ clip.source_range.start_time.to_frames|add:back }}</in>
    <out>{{ clip.source_range.end_time_exclusive.to_frames|add:back }}</out>
    {% if first and forloop.first %}<file id="file-1">
      <name>{{ name }}</name>
      <pathurl>file://localhost/{{ file.target_url }}</pathurl>
      {% include "timelines/rate.xml" %}
      <duration>{{ whole.duration.to_frames }}</duration>
      <timecode>{% include "timelines/rate.xml" %}<string>{{ timecode }}</string><frame>{{ whole.start_time.to_frames }}</frame><displayformat>{{ drops|yesno:"DF,NDF" }}</displayformat></timecode>
      <media>
        {% if size %}<video><samplecharacteristics><width>{{ size.0 }}</width><height>{{ size.1 }}</height></samplecharacteristics></video>{% endif %}
        <audio><samplecharacteristics><samplerate>{{ hertz }}</samplerate></samplecharacteristics><channelcount>{{ channels|length }}</channelcount></audio>
      </media>
    </file>{% else %}<file id="file-1"/>{% endif %}
    <sourcetrack><mediatype>{{ kind }}</mediatype><trackindex>{{ number }}</trackindex></sourcetrack>
    {% if size %}<link><linkclipref>video-1-{{ forloop.counter }}</linkclipref><mediatype>video</mediatype><trackindex>1</trackindex><clipindex>{{ forloop.counter }}</clipindex></link>{% endif %}{% for channel in channels %}
    <link><linkclipref>audio-{{ forloop.counter }}-{{ forloop.parentloop.counter }}</linkclipref><mediatype>audio</mediatype><trackindex>{{ forloop.counter }}</trackindex><clipindex>{{ forloop.parentloop.counter }}</clipindex></link>{% endfor %}
  </clipitem>{% endfor %}{% endwith %}
</track>
