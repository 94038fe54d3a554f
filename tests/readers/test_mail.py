from documents import compound, docx, mail, outlook, paragraph, pdf, put
from reading import document, refusal, text

from askdir.ingest.readers import attachments


def test_attachments_are_read_under_their_names():
    files = {
        "Größe.pdf": pdf([put(50, 50, "Limit is 50.")]),
        "../../terms.docx": docx(paragraph("Pay in May.")),
        "earlier.eml": mail("Before", "We agreed."),
    }
    [page] = document("a.eml", bytes(mail("Trip to Köln", "See these.", files))).pages
    assert page.page is None
    assert page.text.startswith("# Trip to Köln\n\nFrom: Ana <ana@example.com>\n\nSee these.")
    assert "# Attachment: Größe.pdf\n\nLimit is 50." in page.text
    assert "Pay in May." in page.text
    assert "We agreed." in page.text


def test_an_attached_sheet_is_a_table():
    [table] = document("a.eml", bytes(mail("Prices", "", {"p.csv": b"item,cost,price\nbolt,3,5\nnut,1,2\n"}))).tables
    assert (table.sheet, table.rows) == ("p.csv", 2)


def test_an_attachment_that_is_not_read_is_a_gap_and_the_rest_is_kept():
    files = {"bad.docx": b"PK\x03\x04 cut", "credentials.json": b'{"token": "hunter2"}', "ok.txt": b"Limit is 50."}
    read = document("a.eml", bytes(mail("Files", "Here.", files)))
    assert "Limit is 50." in read.pages[0].text
    assert "hunter2" not in read.pages[0].text
    assert [gap.split(": ")[:2] for gap in read.gaps] == [
        ["attachment bad.docx", "damaged"],
        ["attachment credentials.json", "left out"],
    ]


def test_a_body_in_two_forms_is_read_once_and_a_logo_is_no_gap():
    message = mail("Hello", "View this in a browser.")
    message.add_alternative('<p>Limit is <b>50</b>.</p><img src="cid:logo">', subtype="html")
    message.get_payload()[1].add_related(b"GIF89a", "image", "gif", cid="<logo>")
    read = document("a.eml", bytes(message))
    assert read.pages[0].text.endswith("example.com>\n\nLimit is 50.")
    assert read.gaps == ()


def test_a_wrong_charset_and_malformed_headers_do_not_lose_the_message():
    body = "Die Probe wurde zweimal gemessen. Größe: 5 µm, 20 °C, 15 €."
    head = 'From: "Ana <a@\nDate: someday\nSubject: Probe\nContent-Type: text/plain; charset=unknown-8bit\n\n'
    assert text("a.eml", (head + body).encode("cp1252")).endswith(body)


def test_every_message_of_a_mailbox_is_read():
    box = b"".join(b"From ana Mon Jan  1 00:00:00 2024\n" + bytes(mail(f"No. {n}", "Größe")) for n in (1, 2))
    assert [line for line in text("a.mbox", box).splitlines() if line.startswith("#")] == ["# No. 1", "# No. 2"]


def test_sealed_mail_is_locked():
    assert refusal("a.eml", "Subject: x\nContent-Type: application/pkcs7-mime\n\nAAAA").startswith("locked")


def test_outlook_mail_gives_its_date_files_and_attached_messages():
    earlier = outlook("Before", "We agreed.", {"inner.txt": b"Code is K7."})
    read = text("a.msg", compound(outlook("Trip", "See these.", {"a.txt": b"Limit is 50.", "Before": earlier})))
    assert read.startswith("# Trip\n\nDate: 2024-01-17 21:20 UTC\n\nSee these.")
    assert all(read.count(words) == 1 for words in ("We agreed.", "Limit is 50.", "Code is K7."))


def test_nesting_stops_at_the_limit_and_says_so():
    message, tree = mail("Level", "Level 8."), outlook("Level", "Level 8.")
    for level in range(7, -1, -1):
        message = mail("Level", f"Level {level}.", {"m.eml": message})
        tree = outlook("Level", f"Level {level}.", {"m": tree})
    for read in (document("a.eml", bytes(message)), document("a.msg", compound(tree))):
        assert "Level 5." in read.pages[0].text
        assert "Level 6." not in read.pages[0].text
        [gap] = read.gaps
        assert "too large: they are nested over 5 deep" in gap


def test_mail_nested_thousands_deep_is_too_large():
    assert refusal("a.eml", "Content-Type: message/rfc822\n\n" * 5000 + "Subject: x\n\nx").startswith("too large")


def test_attachments_past_the_count_are_one_gap(monkeypatch):
    monkeypatch.setattr(attachments, "MAX_COUNT", 10)
    files = {f"{n}.txt": b"File %d." % n for n in range(attachments.MAX_COUNT + 20)}
    read = document("a.eml", bytes(mail("Many", "", files)))
    assert read.pages[0].text.count("# Attachment") == attachments.MAX_COUNT
    [gap] = read.gaps
    assert gap.startswith("attachments from 10.txt on are too large")
