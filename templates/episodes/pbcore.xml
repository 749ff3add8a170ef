<?xml version="1.0" encoding="UTF-8"?>
{# The schema fixes the order, and wants an identifier, a title and a description even of a part. #}<pbcoreDescriptionDocument xmlns="http://www.pbcore.org/PBCore/PBCoreNamespace.html">{% if recording.aired %}
  <pbcoreAssetDate dateType="Broadcast">{{ recording.aired }}</pbcoreAssetDate>{% endif %}{% if recording.identifier %}
  <pbcoreIdentifier source="Local">{{ recording.identifier }}</pbcoreIdentifier>{% endif %}
  <pbcoreIdentifier source="aedweb" ref="{{ request.scheme }}://{{ request.get_host }}{% url 'episodes:episode' recording.pk %}">{{ recording.pk }}</pbcoreIdentifier>{% if recording.web_link %}
  <pbcoreIdentifier source="URL">{{ recording.web_link }}</pbcoreIdentifier>{% endif %}
  <pbcoreTitle titleType="{{ recording.show|yesno:'Episode,Program,Program' }}">{{ recording.title }}</pbcoreTitle>{% if recording.show %}
  <pbcoreTitle titleType="Series">{{ recording.show }}</pbcoreTitle>{% endif %}
  <pbcoreDescription>{{ recording.description }}</pbcoreDescription>{% for speaker in episode.speakers %}{% if speaker.person %}
  <pbcoreContributor><contributor>{{ speaker.person }}</contributor><contributorRole>Speaker</contributorRole></pbcoreContributor>{% endif %}{% endfor %}{% if recording.rights %}
  <pbcoreRightsSummary><rightsSummary>{{ recording.rights }}</rightsSummary></pbcoreRightsSummary>{% endif %}
  <pbcoreInstantiation>
    <instantiationIdentifier source="File name">{{ recording.filename }}</instantiationIdentifier>
    <instantiationIdentifier source="SHA-256">{{ recording.sha256 }}</instantiationIdentifier>
    <instantiationLocation>{{ request.scheme }}://{{ request.get_host }}{% url 'recordings:original' recording.pk %}</instantiationLocation>
    <instantiationFileSize unitsOfMeasure="byte">{{ recording.size }}</instantiationFileSize>{% if recording.duration %}
    <instantiationDuration>{{ recording.duration|timecode }}</instantiationDuration>{% endif %}
  </pbcoreInstantiation>{% for chapter in episode.chapters %}
  <pbcorePart partType="Chapter" startTime="{{ chapter.start|timecode }}" endTime="{{ chapter.end|timecode }}">
    <pbcoreIdentifier source="aedweb">{{ recording.pk }}-chapter-{{ forloop.counter }}</pbcoreIdentifier>
    <pbcoreTitle titleType="Segment">{% if chapter.title %}{{ chapter.title }}{% else %}Chapter {{ forloop.counter }}{% endif %}</pbcoreTitle>
    <pbcoreDescription>Chapter</pbcoreDescription>
  </pbcorePart>{% endfor %}{% for event in episode.events %}
  <pbcorePart partType="{{ event.label }}" startTime="{{ event.span.start|timecode }}" endTime="{{ event.span.end|timecode }}">
    <pbcoreIdentifier source="aedweb">{{ recording.pk }}-event-{{ forloop.counter }}</pbcoreIdentifier>
    <pbcoreTitle titleType="Segment">{% firstof event.speaker event.label %}</pbcoreTitle>
    <pbcoreDescription>{{ event.label }}</pbcoreDescription>{% if event.speaker %}
    <pbcoreContributor><contributor>{{ event.speaker }}</contributor><contributorRole>Speaker</contributorRole></pbcoreContributor>{% endif %}
  </pbcorePart>{% endfor %}
</pbcoreDescriptionDocument>
