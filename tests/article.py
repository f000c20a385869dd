"""The article that tests/documents holds as other programs saved it, and how it must read."""

ARTICLE = [
    ("heading", "The instrument makers of the north"),
    (
        "paragraph",
        "Odile Fenwick was born in Rotterdam, where her grandfather repaired navigational "
        "equipment for the international shipping companies. She founded Tarnbrook Instruments "
        "after an extraordinarily difficult apprenticeship in Baden-Baden. The office of Marlow & "
        "Finch, a Sheffield-based partnership, manufactured the first barometers for her.",
    ),
    ("paragraph", "Tarnbrook Instruments has acquired:"),
    ("list", ["Brightwater Mills", "Corvane Optics"]),
    (
        "paragraph",
        "Piet Okonda was born in Oslo. He understood the considerable disadvantages of "
        "manufacturing thermometers in an unheated warehouse, and he recommended a comprehensive "
        "reorganization. Notwithstanding the uncomfortable circumstances, the representatives of "
        "the neighbouring municipalities congratulated him wholeheartedly on the transformation.",
    ),
    ("heading", "Who is where"),
    (
        "ruled",
        [
            ["Company", "Founder", "Seat"],
            ["Norvane", "Ada Quill", "Munich"],
            ["Velmora", "Ilse Varn", "Geneva"],
        ],
    ),
    (
        "paragraph",
        "Bram Oake established the distribution department, whose responsibilities included "
        "correspondence with universities, observatories and meteorological institutions "
        "throughout Scandinavia. His contemporaries remembered an uncompromising administrator "
        "who nevertheless encouraged experimentation among the apprentices.",
    ),
    ("unruled", [["Name", "Born in"], ["Bram Oake", "Lyon"], ["Mira Holt", "Warsaw"]]),
    ("paragraph", "Ivan Novak works for Acme Inc. Jana Okafor was born in Lyon."),
]

TEXT = "\n\n".join([
    *(text for _, text in ARTICLE[:3]),
    "Tarnbrook Instruments has acquired: Brightwater Mills.",
    "Tarnbrook Instruments has acquired: Corvane Optics.",
    *(text for _, text in ARTICLE[4:6]),
    "The founder of the company Norvane is Ada Quill.",
    "The seat of the company Norvane is Munich.",
    "The founder of the company Velmora is Ilse Varn.",
    "The seat of the company Velmora is Geneva.",
    ARTICLE[7][1],
    "Bram Oake was born in Lyon.",
    "Mira Holt was born in Warsaw.",
    ARTICLE[9][1],
])  # fmt: skip
