// Shows a chart's values at the pointer, or at the arrow keys' place. The charts are whole without it.
// Names come from servers and users, so they are only ever set as text.
const number = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 4 });

function placeInWords(data, x) {
  if (data.began === null) return [`${number(x)} ${data.unit}`];
  const time = new Date((data.began + x) * 1000);
  const local = time.getTimezoneOffset() ? `, ${time.toLocaleTimeString("en-GB")} here` : "";
  return [`${time.toISOString().slice(11, 21)} UTC${local}`, `${x.toFixed(1)} s into the run`];
}

for (const figure of document.querySelectorAll(".chart[data-points]")) {
  const data = JSON.parse(figure.dataset.points);
  const [cursor, tip] = [figure.querySelector(".cursor"), figure.querySelector(".tip")];
  const pixel = (x) => Number(cursor.dataset.origin) + cursor.dataset.scale * x;
  const nearest = (distance) => data.x.reduce((best, x, n) => (distance(x) < distance(data.x[best]) ? n : best), 0);
  let shown = -1;

  const row = (text, className = "") => Object.assign(document.createElement("li"), { textContent: text, className });
  const show = (n) => {
    shown = n;
    const x = data.x[n];
    const marks = data.marks.filter(([from, until]) => n >= nearest((it) => Math.abs(it - from)) && n <= nearest((it) => Math.abs(it - until)));
    tip.replaceChildren(
      ...placeInWords(data, x).map((text) => row(text)),
      ...data.series.map(([name, values], line) => row(`${name}: ${values[n] === null ? "none" : number(values[n])}`, `color-${line}`)),
      ...[...new Set(marks.map((it) => it[2]))].map((label) => row(label)),
    );
    cursor.setAttribute("x", pixel(x));
    figure.classList.add("read");
  };
  const follow = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(cursor.getScreenCTM().inverse());
    show(nearest((x) => Math.abs(pixel(x) - at.x)));
  };
  const hide = () => figure.classList.remove("read");

  figure.addEventListener("pointermove", follow);
  figure.addEventListener("pointerdown", follow);
  // A finger leaves as soon as it is lifted, and the values should stay until another place is touched.
  figure.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
  figure.addEventListener("blur", hide);
  figure.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) show(Math.min(Math.max(shown + step, 0), data.x.length - 1));
  });
}
