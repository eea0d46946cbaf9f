// st.html strips SVG, so charts come through here. The markup is the report's, with every value escaped.

export default function ({ data, parentElement, setTriggerValue }) {
  const holder = parentElement.querySelector(".chart-holder");
  holder.innerHTML = data.markup;
  holder.onclick = ({ target }) => {
    const bar = target.closest("[data-query]");
    if (!bar) return;
    setTriggerValue("query", bar.dataset.query);
    document.querySelector(".ds-query")?.scrollIntoView({ behavior: "smooth", block: "center" });
  };
}
