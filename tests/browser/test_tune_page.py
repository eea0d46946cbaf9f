from playwright.sync_api import expect

from tests.browser.engineer import Engineer
from tests.engines.stand_ins import Http
from tests.tuning.made_up import QUERIES, grade, retrieve


class Weighted(Http):
    def search(self, request):
        hits = retrieve(request.body["text"], request.body["weight"])["results"]
        return {"hits": [{"id": hit["doc_id"], "text": hit["text"]} for hit in hits]}


def test_from_an_engine_to_the_winning_settings(serve, page, workbench, tmp_path):
    (tmp_path / "q.tsv").write_text("query_id\ttext\n" + "".join(f"{a}\t{b}\n" for a, b in QUERIES.items()))
    engine, engineer = Weighted(), Engineer(page, serve(workbench.workspace.path))
    try:
        engineer.open("tune").pick("Engine", workbench.baselines.engines()["http"].title)
        engineer.fill("URL", engine.url)
        engineer.fill("Request", '{"text": "{{query}}", "weight": "{{weight}}"}')
        engineer.fill("Path to the results", "hits")
        engineer.fill("Settings to try", "weight=0")
        engineer.fill("Ranges", "weight=0.6:1.0")
        engineer.fill("Name", "weights")
        page.get_by_role("spinbutton", name="Trials").fill("1")
        page.keyboard.press("Enter")
        engineer.upload(queries=tmp_path / "q.tsv")
        expect(page.get_by_text("may send up to")).to_be_visible()
        assert not engine.searches
        for comparison in ("weights", "weights-held-out"):
            engineer.click("Start, or go on")
            link = page.get_by_role("link", name="Grade in a new tab")
            expect(link).to_have_attribute("href", f"judge?comparison={comparison}")
            while workbench.tuning.status("weights").comparison:
                grade(workbench, comparison)
        engineer.click("Start, or go on")
        expect(page.get_by_text("the winner raises ndcg@10")).to_be_visible()
        expect(page.get_by_text("--set weight=")).to_be_visible()
    finally:
        engine.close()
