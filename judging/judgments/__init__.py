"""Getting grades in and out: handing pairs out, review, model judges, bundles and qrels versions."""
