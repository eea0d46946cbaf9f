// st.html strips SVG and hears no clicks. The markup is a template's, with every value escaped.

export default function ({ data, parentElement, setTriggerValue }) {
  const holder = parentElement.querySelector(".holder");
  holder.innerHTML = data.markup;
  holder.onclick = ({ target }) => {
    const clicked = target.closest("[data-choice]");
    if (!clicked) return;
    setTriggerValue("choice", clicked.dataset.choice);
    if (data.reveal) document.querySelector(data.reveal)?.scrollIntoView({ behavior: "smooth", block: "center" });
  };
}
