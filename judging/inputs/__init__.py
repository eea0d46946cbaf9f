"""Reading runs, texts and qrels, and matching them up."""
