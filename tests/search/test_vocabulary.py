from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from aedweb.analyses.actions import delete_recording
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue, enqueue_scheduled
from aedweb.recordings.models import Recording, Show
from aedweb.search.index import forget_words, outdated, terms_of, update_index
from aedweb.search.models import Block, Indexed, Spelling
from tests.support.episodes import make_conversation, said
from tests.support.factories import run_jobs
from tests.support.search import saying, starts


def speaking(language, *sentences, **fields):
    return saying(*sentences, show=Show.objects.create(name=language, language=language), **fields)


def assert_found(client, searches):
    assert {typed: starts(client, typed) for typed in searches} == searches


def offered(client, q, **filters):
    return client.get("/api/search", {"q": q, **filters}).json()["near_spellings"]


def test_words_match_their_inflections_unless_quoted(logged_in):
    speaking("en", "New shoes.", "One shoe is running.", "A shoelace.", "We'd e-mailed.")
    searches = {"shoe": [0, 1], "Shoes,": [0, 1], "runs shoes": [1], "shoe*": [0, 1, 2]}
    searches |= {"shoe’s": [0, 1], "we's": []}
    searches |= {'"shoe"': [1], '"new shoe"': [], "wedding": [], "emails": [3], "mails": [3]}
    assert_found(logged_in, searches)


def test_accents_do_not_hide_an_inflection(logged_in):
    speaking("fr", "Les retraites.", "Un retraité.", "Des retraitées.", "À l’école.", "Societes.")
    searches = {word: [0, 1, 2] for word in ("retraite", "retraitees", "retraitée")}
    assert_found(logged_in, searches | {"ecole": [3], "écoles": [3], "société": [4]})


def test_each_recording_is_stemmed_in_its_own_languages(logged_in):
    speaking("en", "They die.", "Les chevaux sont dans une ferme.")
    speaking("de", "Die Häuser.", "Shoes.", start=10)
    assert_found(logged_in, {"dying": [0], "haus": [10], "cheval": [1], "shoe": []})


def test_signs_within_a_word_may_be_left_out(logged_in):
    saying(
        *("I don’t know.", "1,000 of them", "1\u202f000 euros", "1000", "۱۰۰۰", "1,000,000"),
        *("1 000 000", "post-COVID-19", "covid19", "The U.S. one", "for us", "3.5", "35"),
        *("e-mail", "email"),
    )
    searches = {word: [0] for word in ("dont", "don't", "donʼt", '"i dont know"', "don t")}
    searches |= {number: [1, 2, 3, 4] for number in ("1000", "1,000", "1 000", "١٠٠٠")}
    searches |= {"1000000": [5, 6], "covid19": [7, 8], "COVID-19": [7, 8], "covid 19": [7]}
    searches |= {"us": [9, 10], "U.S.": [9], '"us"': [10], "3.5": [11], "35": [12]}
    assert_found(logged_in, searches | {"email": [13, 14], "e-mail": [13, 14], "e mail": [13]})


def test_a_form_is_not_the_start_of_other_words_or_of_a_larger_number(logged_in):
    saying("We're in.", "We really are.", "2 500 euros", "2 500 000 euros", "O’Brien’s e-mail")
    saying("E-mails on COVID-19", start=10)
    searches = {"were*": [0], "we-re*": [0, 1], "2500": [2], "2500000": [3], "obrien": [4]}
    assert_found(logged_in, searches | {"email*": [10, 4], "covid1*": [10]})


def test_persian_and_arabic_letter_variants_match(logged_in):
    speaking("fa", "کتاب‌ها", "می‌روم", "میروم", "ایران")
    speaking("ar", "المدرسة", "أحمد", "مستشفى", start=10)
    searches = {"كتاب": [0], "کتابها": [0], "میروم": [1, 2], "می‌روم": [1, 2], '"ايران"': [3]}
    assert_found(
        logged_in, searches | {"المدرسه": [10], "مدرسة": [10], "احمد": [11], "مستشفي": [12]}
    )


def test_the_librarys_box_finds_a_title_without_its_signs(logged_in):
    saying(title="Don't fear COVID-19")
    assert len(logged_in.get("/", {"q": "dont covid19 fe"}).context["page"]) == 1


@pytest.mark.parametrize("tab", ["words", "hot_spots"])
def test_other_forms_are_marked(logged_in, tab):
    make_conversation(words=said(16, 20, "Don't lose 1,000 shoes, Kadafi."))
    page = logged_in.get(reverse(f"search:{tab}"), {"q": "shoe dont 1000"}).text
    assert "<mark>Don&#x27;t</mark> lose <mark>1,000</mark> <mark>shoes</mark>," in page
    assert logged_in.get(reverse(f"search:{tab}"), {"q": "gaddafi"}).context["spellings"] == [
        "Kadafi"
    ]


def test_a_name_that_finds_nothing_is_offered_as_the_library_spells_it(logged_in):
    speaking("en", "Cathy Müller met Reagan.", "Regan's tension.", "Katy left.")
    speaking("fr", "Bonjour Raygan.")
    assert offered(logged_in, "kathy") == ["Cathy", "Katy"]
    assert offered(logged_in, '"kathy mueller" met') == ['"Cathy Müller" met']
    assert set(offered(logged_in, "Raegan")) == {"Reagan", "Regan", "Raygan"}
    assert offered(logged_in, "Raegan", show="fr") == ["Raygan"]
    assert offered(logged_in, "pension") == offered(logged_in, "Cathy") == []


def test_an_older_index_answers_until_the_job_has_renewed_it(logged_in):
    saying("1,000 shoes در ایران")
    old = "1 000 shoes در ایران"
    Block.objects.filter(text__contains="shoes").update(
        text=old, terms=" ".join(terms_of("w", old.split()))
    )
    Spelling.objects.all().delete()
    Indexed.objects.update(languages="")
    import_module("aedweb.search.migrations.0004_vocabulary").fold_letters(apps, None)
    assert_found(logged_in, {"shoes": [0], "1,000": [0], "ایران": [0], "shoe": []})
    enqueue_scheduled()
    run_jobs()
    assert (starts(logged_in, "shoe 1000"), outdated().count()) == ([0], 0)


def test_a_deleted_recordings_words_are_forgotten(logged_in):
    saying("Zebedee's new shoes.", title="Confidential")
    saying("We don't sell shoes, since COVID-19.", title="Cobblers")
    delete_recording(Recording.objects.get(title="Confidential"))
    Indexed.objects.update(languages="")
    enqueue(forget_words, "Forget", Lane.BACKGROUND)
    run_jobs()
    assert Spelling.objects.filter(written="Zebedee").exists(), "It waits for the indexing."
    update_index(Recording.objects.get())
    enqueue(forget_words, "Forget", Lane.BACKGROUND)
    run_jobs()
    left = set(Spelling.objects.values_list("written", flat=True))
    assert left.isdisjoint({"Zebedee", "Zebedee's", "new", "Confidential"})
    assert left >= {"don't", "shoes", "COVID-19", "Cobblers"}
