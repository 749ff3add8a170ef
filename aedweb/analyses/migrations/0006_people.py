from django.db import migrations, models


def _id():
    options = {"auto_created": True, "serialize": False, "verbose_name": "ID"}
    return "id", models.BigAutoField(primary_key=True, **options)


def _optional(model, related_name):
    return models.ForeignKey(model, models.SET_NULL, null=True, related_name=related_name)


class Migration(migrations.Migration):
    dependencies = [("analyses", "0005_chapters_and_word_edits")]

    operations = [
        migrations.CreateModel(
            "Person",
            [
                _id(),
                ("name", models.CharField(max_length=80)),
                ("key", models.TextField(unique=True)),
            ],
            {"verbose_name_plural": "people", "ordering": ["key"]},
        ),
        migrations.CreateModel(
            "SpeakerBefore",
            [
                _id(),
                (
                    "edit",
                    models.ForeignKey(
                        "analyses.speakeredit", models.CASCADE, related_name="before"
                    ),
                ),
                (
                    "speaker",
                    models.ForeignKey("analyses.speaker", models.CASCADE, related_name="+"),
                ),
                ("person", _optional("analyses.person", "undos")),
                ("merged_into", _optional("analyses.speaker", "+")),
            ],
        ),
        migrations.AddField(
            "speaker", "forgotten", models.BooleanField(db_default=False, default=False)
        ),
        migrations.AddField("speaker", "person", _optional("analyses.person", "speakers")),
        migrations.AddField(
            "speaker",
            "rejected",
            models.ManyToManyField("analyses.person", related_name="rejections"),
        ),
    ]
