"""Starts the pages: `streamlit run app.py`."""

from judging.ui.main import run

run()
