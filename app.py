"""Starts the app: `streamlit run app.py`."""

import streamlit as st

from judging.ui import launch, main, server

if __name__ == "__main__":
    # Streamlit's AppTest runs this file as a page's script.
    main.run()
else:
    launch.join_streamlit_run()

app = st.App(**server.parts())
