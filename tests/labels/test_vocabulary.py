import pytest

from ictal.labels.vocabulary import Vocabulary, casts_doubt, says_unreviewed

MEANINGS = {
    "seizure": """
        sz | sz_foc_ia | sz_foc_a_m_hyperkinetic | SEIZURE 2 | Seizure #3 | Non-convulsive seizure | GTCS
        focal | seizure, no clinical signs | absence | tcs | FIA | F-BTC | fnsz | seiz | tonic-clonic
        grand mal | SWD | focal impaired awareness | focal to bilateral tonic-clonic | Focal, no GTC
        subclinical | Racine 4 | seizure with muscle artifact | seizure with postictal slowing
        status epilepticus | left temporal seizure | Anfall | fokaler Anfall | Krampfanfall
        crise tonico-clonique | Crise généralisée | crisis focal | Crisi | приступ | Comment/Seizure
        Seizure LA1-3 | epileptic spasms | ictal | nocturnal seizure | unknown onset | electrographic seizure
        focal non-motor | generalized onset | Seizure (GTC) | sz onset left hippocampus
    """,
    "background": """
        bckg | PNES | non-epileptic | Nonepileptic seizure | psychogenic seizure | pseudoseizure | nesz
        syncope | functional seizure | seizure (PNES) | chewing artifact | interictal spikes | focal slowing
        focal spikes | sleep | push button | Seizure button | post-ictal | no seizure | not a seizure
        non-seizure | seizure-free | @SeizuresProcessed(P14) v=2026.05.07 | @SeizureDetected(P14) p=0.949
        seizure precautions | impd | rest | exploring | grooming | Eyes closed | Sleep stage W | sleep onset
        photic stimulation 10 Hz | false alarm | kein Anfall | Artefakt | pas de crise | absence de crise
        sin crisis | crise psychogène | geen aanval | BAD_ACQ_SKIP
        Clip2 | seizure detection started | sz_free
        no_seizure | NoSeizure | 0 seizures | no seizures seen
    """,
    "doubt": """
        ignore | IGNORE (loose lead) | Seizure? | ?sz | possible seizure | probable GTC
        suspected focal seizure | seizure-like | seizure vs artifact | seizure/artifact | possible PNES
        unsure | fraglicher Anfall | crise douteuse | posible crisis | sz_possible | excluded | poss sz onset
        Verdacht auf Anfall
        V.a. Anfall
    """,
    "unknown": """
        wobble | head turn | eye deviation | aura | event | spike-wave | pt says having a sz | seizure review
        test seizure | zs | szem | 3 | stage | history of seizures | Racine 0 | stimulus offset x | last dose
    """,
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_what_a_text_means(meaning):
    texts = [text.strip() for line in MEANINGS[meaning].strip().splitlines() for text in line.split("|")]

    assert {text: Vocabulary().read(text).meaning for text in texts} == dict.fromkeys(texts, meaning)


def test_the_users_types_go_before_the_built_in_words_and_add_to_them():
    vocabulary = Vocabulary("Wobble, pnes, type 2")

    assert {vocabulary.read(text).meaning for text in ("wobble.", "PNES", "Type_2", "focal")} == {"seizure"}
    assert vocabulary.read("type 3").meaning == "unknown"
    assert vocabulary.read("wobble ends").edge == "end"


def test_notes_that_say_nobody_looked():
    unreviewed = """not yet reviewed|Not scored|unreviewed|pending|TODO|to be checked|needs review
        awaiting review|noch nicht gesichtet|à relire|pas encore relu|pendiente|no revisado
        file corrupt|only partly reviewed"""
    reviewed = (
        "reviewed|no seizures|checked by AB|nothing seen|slept well|no seizure seen|good quality|seizure-free"
    )

    assert all(says_unreviewed(note) for line in unreviewed.splitlines() for note in line.split("|"))
    assert not any(map(says_unreviewed, reviewed.split("|")))


def test_notes_that_cast_doubt():
    assert all(map(casts_doubt, ["not a seizure", "woke; possible seizure", "PNES", "?"]))
    assert not any(
        map(
            casts_doubt,
            ["woke; confused", "no clinical signs", "obscured by muscle artifact", "no GTC", "left?"],
        )
    )
