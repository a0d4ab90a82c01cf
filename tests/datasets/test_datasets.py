import unicodedata
import zipfile

import numpy as np
import openpyxl
import pytest

from fastlbp import load_dataset
from fastlbp.datasets import tables
from fastlbp.datasets.dataset import refuse_replacing_labels
from fastlbp.io.csv_text import write_csv

FILES = ["normal/a.jpg", "normal/b c.PNG", "brvo/007.jpg", "brvo/é.jpg"]
LABELS = ["normal", "normal", "brvo", "brvo"]
GROUPS = ["1", "1", "2", "30"]
ROWS = [("path", "label", "patient"), *zip(FILES, LABELS, GROUPS, strict=True)]
CLEAN = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def folder(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def load(folder, text, **options):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(folder / "labels.csv", **options)


def assert_clean(dataset, folder):
    assert dataset.paths == [str(folder / name) for name in FILES]
    assert dataset.labels.tolist() == LABELS
    assert dataset.groups.tolist() == GROUPS


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


AS_PEOPLE_SAVE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Clinic, 2024\n\nExported on Monday,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "quotes": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "backslashes": CLEAN.replace("/", "\\"),
    "dot slash": CLEAN.replace("\nnormal", "\n./normal"),
    "other header": CLEAN.replace("path,label,patient", "File Name,DIAGNOSIS,Patient ID"),
    "subject": CLEAN.replace("patient", "Subject"),
    "hashed id": CLEAN.replace("patient", "Patient ID (hashed)"),
    "other order": "".join(",".join(row[::-1]) + "\n" for row in ROWS),
    "index column": "".join(f"{at or ''},{','.join(row)}\n" for at, row in enumerate(ROWS)),
    "repeated header": CLEAN.replace("brvo/007", "path,label,patient\nbrvo/007"),
    "label's case": CLEAN.replace("a.jpg,normal", "a.jpg,Normal"),
    "file's case": CLEAN.replace("a.jpg", "A.JPG"),
    "decomposed accent": unicodedata.normalize("NFD", CLEAN),
    "names alone": CLEAN.replace("normal/", "").replace("brvo/", ""),
    "bare ids": "id,label,patient\na,normal,1\nb c,normal,1\n7,brvo,2\né,brvo,30\n",
    "id as a float": CLEAN.replace("brvo/007.jpg", "7.0"),
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE)
def test_a_table_as_people_save_it_gives_the_same_dataset(folder, form):
    assert_clean(load(folder, AS_PEOPLE_SAVE[form]), folder)


@pytest.mark.parametrize(
    ("label", "patient"), [("NORMAL", "01"), ("normal.", "1.0"), ("\uff4eormal", "\uff11")]
)
def test_two_spellings_make_neither_a_second_class_nor_a_second_patient(folder, label, patient):
    dataset = load(folder, CLEAN.replace("a.jpg,normal,1", f"a.jpg,{label},{patient}"))
    assert len(set(dataset.labels)) == 2
    assert len(set(dataset.groups)) == 3


@pytest.mark.parametrize(("encoding", "row"), [("cp1252", 5), ("utf-16", 1)])
def test_another_encoding_is_named_and_then_read(folder, encoding, row):
    with pytest.raises(ValueError, match=rf"labels.csv: row {row} is not UTF-8.*encoding="):
        load(folder, CLEAN.encode(encoding))
    assert_clean(load(folder, CLEAN.encode(encoding), encoding=encoding), folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a.jpg", "z.jpg", "row 2: there is no image 'normal/z.jpg'.* 1 of the table's 4 .*rows$"),
        ("normal/a.jpg", "C:\\eyes\\z.jpg", "row 2: there is no image 'C:"),
        (".jpg", ".tif", "row 2: .* 3 of the table's 4 images: restore"),
        ("/", "/x", "row 2: .* 4 of the table's 4 images: is root="),
        ("normal/a.jpg", "", "row 2: it names no image"),
        ("brvo,2", ",2", "row 4: .* has no label"),
        ("brvo,2", "N/A,2", "row 4: .* has no label"),
        ("brvo,2", "brvo,", "row 4: its patient is missing"),
        ("brvo,2", "brvo,2,5", "row 4 has more cells"),
        ("brvo,2", '"brvo,2', "row 4 has a stray quote"),
        ("brvo,2", "\x1b[32mbrvo,2", "row 4: .*control character"),
        ("brvo/007.jpg", "normal/a.jpg", "row 4: .* is 'brvo' here but 'normal' in row 2"),
        ("label", "grade", "no column 'label' among 'path', 'grade', 'patient'"),
        ("patient", "Label", "'label', 'Label' could each give the label"),
        (CLEAN, "", "empty"),
        (CLEAN, "path,label\n", "no rows"),
    ],
)
def test_a_fault_is_named_with_its_row(folder, old, new, message):
    with pytest.raises(ValueError, match=f"labels.csv: .*{message}"):
        load(folder, CLEAN.replace(old, new))


def test_an_id_that_fits_two_files_is_refused(folder):
    (folder / "normal/a.png").touch()
    with pytest.raises(ValueError, match=r"row 2: 'a' could be .*a.jpg or .*a.png"):
        load(folder, "id,label\na,normal\n")


def test_options_name_columns_and_pick_classes(folder):
    text = CLEAN.replace("path,label,patient", "Bild,Befund,Nr")
    names = {"path": "bild", "label": "Befund"}
    assert_clean(load(folder, text, **names, group="Nr"), folder)
    assert load(folder, CLEAN, group=False).groups is None
    assert load(folder, CLEAN, classes=["BRVO"]).groups.tolist() == GROUPS[2:]
    with pytest.raises(ValueError, match="no class 'x' among brvo, normal"):
        load(folder, CLEAN, classes=["x"])
    with pytest.raises(ValueError, match="no column 'who'"):
        load(folder, text, **names, group="who")


def test_root_says_where_the_images_are(folder, tmp_path_factory):
    assert_clean(load(tmp_path_factory.mktemp("elsewhere"), CLEAN, root=folder), folder)


def test_a_workbook_with_a_title_and_numbers(folder):
    rows = [
        ["Eyes"],
        [],
        ROWS[0],
        *([path, label, float(group)] for path, label, group in ROWS[1:]),
    ]
    assert_clean(load_dataset(save_workbook(folder / "a.xlsx", notes=[["hi"]], eyes=rows)), folder)


def test_two_sheets_of_labels_need_a_choice(folder):
    book = save_workbook(folder / "a.xlsx", old=ROWS[:2], new=ROWS)
    with pytest.raises(ValueError, match="'old', 'new' all hold labels"):
        load_dataset(book)
    assert_clean(load_dataset(book, sheet="New"), folder)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 2**20)
    with zipfile.ZipFile(folder / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**21))
    with pytest.raises(ValueError, match="may unpack to 1 MB"):
        load_dataset(folder / "a.xlsx")


def test_a_folder_for_each_class(folder):
    for clutter in "normal/._a.jpg", "normal/notes.txt":
        (folder / clutter).touch()
    dataset = load_dataset(folder)
    assert dataset.paths == sorted(str(folder / name) for name in FILES)
    assert dataset.labels.tolist() == sorted(LABELS)
    assert dataset.groups is None


def test_a_folder_is_read_through_its_one_label_table(folder):
    (folder / "labels.csv").write_text(CLEAN, "utf-8")
    (folder / "features.csv").write_text("path,hlbp_0\na.jpg,1\n")
    (folder / "new.csv").write_text("path,label,score_a,score_b\na.jpg,a,1,0\n")
    (folder / "folds.csv").write_text("path,label,predicted,score,fold\na.jpg,a,a,1,0\n")
    assert_clean(load_dataset(folder), folder)
    (folder / "second.csv").write_text(CLEAN, "utf-8")
    with pytest.raises(ValueError, match="several label tables"):
        load_dataset(folder)


def test_a_folder_whose_table_has_patients_is_never_read_without_them(folder):
    (folder / "labels.csv").write_text(CLEAN.replace("label", "grade"), "utf-8")
    with pytest.raises(ValueError, match="no column 'label'"):
        load_dataset(folder)


def test_what_is_no_dataset_is_named(folder):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        load_dataset(folder / "nowhere")
    with pytest.raises(ValueError, match="neither a label table nor a folder of images per class"):
        load_dataset(folder / "normal")
    (folder / "normal").rename(folder / "train")
    (folder / "brvo").rename(folder / "test")
    with pytest.raises(ValueError, match="a split, not classes"):
        load_dataset(folder)


def test_our_own_tables_give_formulas_back_as_text(folder):
    labels = ["=1+1", "<b>", "-a;b", "'=x"]
    write_csv(folder / "labels.csv", ["path", "label"], zip(FILES, labels, strict=True))
    assert load_dataset(folder).labels.tolist() == labels


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_mutated_table_gives_real_files_or_an_error_that_names_it(folder, suffix):
    table = folder / f"labels{suffix}"
    clean = CLEAN.encode() if suffix == ".csv" else save_workbook(table, a=ROWS).read_bytes()
    rng, errors = np.random.default_rng(0), []
    for _ in range(trials := 400 if suffix == ".csv" else 80):
        start = rng.integers(len(clean))
        patch = bytes(rng.choice(list(b',;"\n\r\t\0\\/. a1\xff'), rng.integers(4)).tolist())
        table.write_bytes(clean[:start] + patch + clean[start + rng.integers(4) :])
        try:
            dataset = load_dataset(table)
        except ValueError as error:
            errors.append(str(error))
            continue
        assert set(dataset.paths) <= {str(folder / name) for name in FILES}
        assert len(dataset.labels) == len(dataset.paths) > 0
    assert 0 < len(errors) < trials
    assert all(error.startswith(f"{table}: ") for error in errors)


@pytest.mark.parametrize(
    "name",
    [
        "Pat. ID",
        "PatID",
        "Patienten-Nr.",
        "ID del paciente",
        "Patient No.",
        "Subject number",
        "Patient #",
        "AnonPatientID",
        "ID",
    ],
)
def test_a_patient_column_is_known_by_other_names(folder, name):
    assert_clean(load(folder, CLEAN.replace("patient", name)), folder)


@pytest.mark.parametrize("name", ["Patient notes", "Patient age", "Inpatient", "Pattern"])
def test_other_facts_of_a_patient_are_no_groups(folder, name):
    assert load(folder, CLEAN.replace("patient", name)).groups is None


def test_an_id_for_each_row_is_no_patient(folder):
    assert load(folder, CLEAN.replace("patient", "ID").replace("1\n", "0\n", 1)).groups is None


def test_patients_beat_a_column_of_study_arms(folder):
    text = CLEAN.replace("\n", ",A\n").replace("patient,A", "Patient ID (hashed),Group")
    assert_clean(load(folder, text), folder)


@pytest.mark.parametrize("name", ["labels.xls", "labels.ods"])
def test_a_spreadsheet_that_cannot_be_read_is_not_passed_over(folder, name):
    (folder / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(ValueError, match=rf"{name}: save the table as .xlsx"):
        load_dataset(folder)
    assert len(load_dataset(folder, group=False)) == 4
    save_workbook(folder / "labels.xlsm", eyes=ROWS)
    assert_clean(load_dataset(folder), folder)


@pytest.mark.filterwarnings("error")
def test_a_table_of_features_is_passed_over_unread_until_it_has_labels(folder, monkeypatch):
    header, zeros = ["path", *(f"lbp_{at}" for at in range(10))], [0] * 10
    write_csv(folder / "features.csv", header, ([name, *zeros] for name in FILES))
    with monkeypatch.context() as patch:
        patch.setattr(tables, "MAX_TABLE_BYTES", 100)
        assert load_dataset(folder).source == folder
    rows = ([name, *zeros, *rest] for name, *rest in ROWS[1:])
    write_csv(folder / "features.csv", [*header, "label", "patient"], rows)
    assert_clean(load_dataset(folder), folder)


def test_training_and_validation_folders_are_no_classes(folder):
    (folder / "normal").rename(folder / "Training")
    (folder / "brvo").rename(folder / "val")
    with pytest.raises(ValueError, match="a split, not classes"):
        load_dataset(folder)


@pytest.mark.parametrize(("header", "said"), [("图像,诊断,患者\n", "'图像', '诊断'"), ("", "none")])
def test_a_table_with_unknown_names_is_neither_passed_over_nor_replaced(folder, header, said):
    (folder / "labels.csv").write_text(CLEAN.replace("path,label,patient\n", header), "utf-8")
    with pytest.raises(ValueError, match=f"labels.csv: there is no column 'label' among {said}"):
        load_dataset(folder)
    with pytest.raises(ValueError, match="would overwrite a dataset's labels"):
        refuse_replacing_labels(folder / "labels.csv")


def test_any_column_can_be_had_for_each_image(folder):
    cameras = ["Camera", "Canon", "canon", "NA", "Zeiss"]
    lines = [f"{line},{camera}" for line, camera in zip(CLEAN.splitlines(), cameras, strict=True)]
    dataset = load(folder, "\n".join(lines))
    assert dataset.column("camera").tolist() == ["canon", "canon", "missing", "Zeiss"]
    assert load_dataset(folder, classes=["brvo"]).column("patient").tolist() == GROUPS[2:]
    with pytest.raises(ValueError, match="one column 'age' among 'path'"):
        dataset.column("age")
