import os

from askdir.ingest import ingest, sync, walk


def listing(root):
    return {entry.path: (entry.reason or "").split(":")[0] for entry in walk.walk(root, leave_out=root / "none")}


def test_hidden_ignored_and_lock_files_are_left_out(folder):
    root = folder(
        {
            ".gitignore": "*.log\nbuild/\n!.env\n",
            "sub/.askdirignore": "\ufeffdraft*\r\n!keep.log\r\n",
            **dict.fromkeys([".env", ".git/x", "~$a.docx", "a.log", "build/a.txt", "sub/draft.md"], "x"),
            **dict.fromkeys(["draft.md", "sub/keep.log"], "x"),
        }
    )
    assert listing(root) == {"draft.md": "", "sub/keep.log": ""}


def test_credentials_are_listed_and_can_be_asked_for(folder):
    names = ["id_rsa", "Server.PEM", "credentials.json", "prod.env", "app-secrets.yaml", "Chrome Passwords.csv"]
    root = folder(dict.fromkeys([*names, "trade-secrets.md"], "x"))
    assert listing(root) == dict.fromkeys(names, "left out") | {"trade-secrets.md": ""}
    folder({".askdirignore": "!prod.env"})
    assert listing(root)["prod.env"] == ""


def test_a_list_of_what_to_keep_brings_in_no_keys_or_hidden_files(folder):
    names = ["a.json", "credentials.json", ".aws/sso.json", "sub/b.txt", "sub/.env", "sub/id_rsa", "talk.key"]
    root = folder({".askdirignore": "*\n!*/\n!*.json\n!sub/**\n!*.key\n", **dict.fromkeys(names, "x")})
    assert [path for path, reason in listing(root).items() if not reason] == ["a.json", "sub/b.txt", "talk.key"]


def test_a_line_that_is_no_pattern_is_passed_over(folder):
    root = folder({".gitignore": "bin\\\n!\n[z-a]\n*.log\n", "a.log": "x", "a.txt": "x"})
    assert listing(root) == {"a.txt": ""}


def test_a_private_key_in_any_file_is_not_indexed(folder):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEvQ" * 20 + "\n-----END RSA PRIVATE KEY-----\n"
    index = ingest(folder({"notes.txt": f"Deploy with this:\n{key}", "backup": key.replace("\n", "\n> ", 2)}))
    assert [hit.text for hit in index.search("private key")] == ["Deploy with this:"]
    assert all("private key" in file.reason for file in index.files())


def test_links_lead_only_to_indexed_files(folder, tmp_path):
    root = folder({"a.txt": "x", ".env": "x"})
    (tmp_path / "outside.txt").write_text("x")
    for name, target in {"in": "a.txt", "out": "../outside.txt", "env": ".env", "up": "..", "loop": "loop"}.items():
        (root / name).symlink_to(target)
    assert listing(root) == {"a.txt": "", "in": ""} | dict.fromkeys(["out", "env", "up", "loop"], "left out")


def test_huge_files_and_pipes_are_refused_unread(folder):
    root = folder({"huge.txt": ""})
    os.truncate(root / "huge.txt", walk.MOST_BYTES + 1)
    os.mkfifo(root / "pipe.txt")
    assert [file.reason.split(":")[0] for file in ingest(root).files()] == ["too large", "unsupported"]


def test_a_hidden_parent_an_odd_name_and_an_index_inside_change_nothing(tmp_path):
    root = tmp_path / ".hidden" / "docs"
    root.mkdir(parents=True)
    (root / os.fsdecode(b"caf\xe9.TXT")).write_text("Limit is 50.")
    index = ingest(root, storage=root / "index")
    assert sync(index).unchanged == len(index.files()) == 1
    assert index.read(index.search("limit")[0].path)[0].text.strip() == "Limit is 50."
