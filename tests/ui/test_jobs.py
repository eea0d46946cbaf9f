import threading

import pytest
from streamlit.testing.v1 import AppTest

from judging.ui import jobs


def page():
    import streamlit as st

    from judging.ui import jobs

    jobs.look_again()
    job = jobs.latest("slot")
    result = job.result
    st.session_state["between the two looks"]()
    if not jobs.is_running("slot"):
        st.text(f"The result is {result}.")


@pytest.mark.parametrize("ends_while_drawn", [False, True])
def test_a_page_shows_the_result_of_a_job_whenever_that_ends(ends_while_drawn):
    may_end = threading.Event()
    job = jobs.Job("asked", lambda progress: may_end.wait() and 42, None)

    def end():
        may_end.set()
        job.ended.wait()

    if not ends_while_drawn:
        end()
    app = AppTest.from_function(page, default_timeout=90)
    app.session_state["slot"], app.session_state["between the two looks"] = job, end
    app.run()
    assert not app.exception
    assert [text.value for text in app.text] == ["The result is 42."]
    assert not app.button
