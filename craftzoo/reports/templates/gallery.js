// Hides and orders the clips that the page already holds. It writes no markup.
const form = document.getElementById("filters");
const clips = [...document.getElementById("clips").children];
const { search, skill, event: happening, shortest, longest, tally } = form.elements;
let nearest = null; // the places of the clips like the chosen one, which comes first

function passes({ dataset }) {
  const words = dataset.words.toLowerCase();
  const length = Number(dataset.length);
  return (
    search.value.toLowerCase().split(/\s+/).every((word) => words.includes(word)) &&
    (!skill.value || dataset.skill === skill.value) &&
    (!happening.value || dataset.events.split(" ").includes(happening.value)) &&
    length >= Number(shortest.value) &&
    length <= Number(longest.value || Infinity)
  );
}

function update() {
  clips.forEach((clip, place) => {
    const rank = nearest ? nearest.indexOf(place) : 0;
    clip.hidden = rank < 0 || !passes(clip);
    clip.style.order = rank;
  });
  const shown = clips.filter((clip) => !clip.hidden).length;
  tally.value = `${shown} of ${clips.length} clips${nearest ? ", by likeness to the first" : ""}`;
}

function clear() {
  for (const field of [search, skill, happening, shortest, longest]) field.value = "";
  nearest = null;
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  clear();
  update();
});
document.addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.choose && !dataset.like) return;
  clear();
  skill.value = dataset.choose ?? "";
  if (dataset.like) {
    nearest = [dataset.like, ...clips[dataset.like].dataset.nearest.split(" ")].map(Number);
  }
  update();
  document.getElementById("clips-heading").scrollIntoView();
});
form.hidden = false;
update();
