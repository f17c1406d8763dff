// Each chooser shows one of the options that are its siblings.
for (const chooser of document.querySelectorAll(".chooser")) {
  const options = [...chooser.parentNode.children].filter(child => child.matches(".option"));
  const buttons = [...chooser.querySelectorAll("button")];
  const show = shown => {
    options.forEach((option, i) => (option.hidden = i !== shown));
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === shown));
  };
  buttons.forEach((button, i) => (button.onclick = () => show(i)));
  chooser.onchange = event => show(event.target.selectedIndex);
}

async function draw(figure) {
  const bytes = Uint8Array.from(atob(FIGURES[figure.dataset.number]), letter => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const isTouched = matchMedia("(pointer: coarse)").matches; // then a swipe must scroll the page, not zoom
  const item = JSON.parse(await new Response(text).text(), (_, value) => {
    if (isTouched && value?.name === "Toolbar") value.attributes.active_drag = null;
    return value;
  });
  await Bokeh.embed.embed_item(item, figure);
}

// A plot is drawn when it first comes into sight, so that a long report opens at once.
const watcher = new IntersectionObserver(entries => {
  for (const { target } of entries.filter(entry => entry.isIntersecting)) {
    watcher.unobserve(target);
    draw(target);
  }
}, { rootMargin: "600px" });
document.querySelectorAll(".figure").forEach(figure => watcher.observe(figure));
