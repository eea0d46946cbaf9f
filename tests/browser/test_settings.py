"""Saving settings changes what this person changed, and nothing else."""

import pytest
from playwright.sync_api import expect

from tests.browser.engineer import Engineer
from tests.example import write_run
from tests.small import NEW, OLD


@pytest.fixture
def engineer(page, serve, workbench):
    workbench.comparisons.create(OLD, NEW, name="c", margin=0.05)
    return Engineer(page, serve(workbench.workspace.path))


def margin_field(engineer):
    field = engineer.settle().page.get_by_role("spinbutton", name="Margin", exact=True)
    return field.last


def set_margin(engineer, value):
    margin_field(engineer).fill(value)
    margin_field(engineer).press("Tab")


def open_settings(engineer):
    engineer.click("Settings")
    engineer.page.get_by_role("dialog").get_by_text("Margin and scoring").click()


def test_the_dialog_keeps_others_changes_and_forgets_abandoned_ones(engineer, page, workbench):
    engineer.open("compare")
    open_settings(engineer)
    set_margin(engineer, "0.3")
    engineer.settle().page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    open_settings(engineer)
    expect(margin_field(engineer)).to_have_value("0.05")

    set_margin(engineer, "5")
    engineer.click("Save settings")
    expect(engineer.error).to_contain_text("The margin must be from 0 to 1")
    workbench.comparisons.configure("c", guidelines="Be fair.")
    set_margin(engineer, "0.02")
    expect(engineer.error).to_have_count(0)
    engineer.settle().page.reload()
    engineer.click("Save settings")
    expect(engineer.success).to_contain_text("Saved")
    saved = workbench.comparisons.settings("c")
    assert (saved.margin, saved.guidelines) == (0.02, "Be fair.")


def test_the_teams_rules_keep_others_changes(engineer, page, workbench):
    engineer.open("review", comparison="c")
    engineer.tab("Rules")
    workbench.comparisons.configure("c", disagreements="hold")
    page.get_by_role("spinbutton", name="Overlap").fill("20")
    engineer.click("Save rules")
    expect(engineer.success).to_contain_text("saved")
    saved = workbench.comparisons.settings("c")
    assert (saved.overlap, saved.disagreements) == (0.2, "hold")


def test_an_update_starts_from_the_comparisons_settings_and_can_put_one_back(engineer, workbench, tmp_path):
    engineer.open("compare")
    engineer.tab("New comparison")
    engineer.upload(
        baseline=write_run(tmp_path / "old.trec", OLD), candidate=write_run(tmp_path / "new.trec", NEW)
    )
    engineer.fill("Name", "c")
    expect(engineer.button("Update comparison")).to_be_visible()
    engineer.click_text("Margin and scoring")
    expect(margin_field(engineer)).to_have_value("0.05")
    set_margin(engineer, "0.01")
    engineer.click("Update comparison")
    expect(engineer.success).to_contain_text("c is ready")
    assert workbench.comparisons.settings("c").margin == 0.01
