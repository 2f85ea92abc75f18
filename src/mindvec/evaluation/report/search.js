// The search box and its answer: a word's neighbours, or close spellings of an unknown word.

const NEIGHBOURS = 20;
const rowOf = new Map(words.map((word, row) => [word, row]));

// Parses a word, or words with " + " and " - " between them. An unknown word's row is undefined.
function termsOf(query) {
  const whole = [query, query.trim()].find((text) => rowOf.has(text));
  const parts = whole === undefined ? query.trim().split(/ +([+-]) +/) : [whole];
  const term = (word, at) => ({
    word,
    row: rowOf.get(word) ?? rowOf.get(word.toLowerCase()),
    sign: parts[at - 1] === "-" ? -1 : 1,
  });
  return parts.map(term).filter((_, at) => at % 2 === 0);
}

function showAnswer(status, found, onChoice) {
  const list = byId("neighbours");
  const hadFocus = list.contains(document.activeElement);
  byId("status").textContent = status;
  list.replaceChildren();
  for (const { row, cosine } of found) {
    const button = add(add(list, "li"), "button", { title: words[row] });
    add(button, "bdi", {}, labelOf(row));
    add(button, "span", {}, cosine?.toFixed(2) ?? "");
    if (row in shortLabels) add(button, "small", {}, words[row]);
    button.onclick = () => onChoice(row);
  }
  list.scrollTo(0, 0);
  if (hadFocus) list.querySelector("button")?.focus({ preventScroll: true });
}

function showNeighbours(terms) {
  const found = nearest(terms).slice(0, NEIGHBOURS);
  const subject = terms.length > 1 ? "this sum" : `“${labelOf(terms[0].row)}”`;
  showAnswer(`Nearest to ${subject}, by cosine:`, found, choose);
  markOnMap(new Map([...terms.map(({ row }) => [row, "asked"]), ...found.map(({ row }) => [row, "near"])]));
  showMarkedWords();
}

// Choosing a spelling corrects the unknown term, and keeps the rest of a sum.
function showSpellings(terms, unknown) {
  const found = closeSpellings(unknown.word).slice(0, NEIGHBOURS);
  const where = total === words.length ? "in the vocabulary" : `among the ${withCommas(words.length)} searched ${noun}s`;
  const typed = unknown.word.length > 30 ? `This ${noun}` : `“${unknown.word}”`;
  const corrected = (row) =>
    terms.map((term, at) => (at ? (term.sign < 0 ? " - " : " + ") : "") + (term === unknown ? words[row] : term.word));
  const status = `${typed} is not ${where}. ${found.length ? "Close spellings:" : "No spelling is close."}`;
  showAnswer(status, found, (row) => ask(corrected(row).join("")));
  markOnMap(new Map());
}

function search(query) {
  const terms = termsOf(query);
  const unknown = terms.find(({ row }) => row === undefined);
  if (!unknown) {
    showNeighbours(terms);
  } else if (query.trim()) {
    showSpellings(terms, unknown);
  } else {
    showAnswer(`Type any ${noun}, or choose one on the map.`, []);
    markOnMap(new Map());
    showWholeMap();
  }
}

function ask(query) {
  byId("query").value = query;
  search(query);
}

function choose(row) {
  ask(words[row]);
  byId("status").scrollIntoView({ block: "nearest" });
}

function describeScope() {
  if (total === words.length) return `This page searches all ${withCommas(total)} ${noun}s.`;
  const share = total ? `of ${withCommas(total)} ${noun}s` : `${noun}s of a longer file`;
  return `This page searches the first ${withCommas(words.length)} ${share}. For more, run mindvec report with a higher --limit.`;
}

byId("scope").textContent = describeScope();
byId("mapped").textContent = `${map.length === total ? "all" : "the first"} ${withCommas(map.length)}`;
byId("estimated").hidden = map.length === words.length;
byId("query").placeholder = noun === "word" ? "king, or king - man + woman" : `The ${noun}'s id, or a part of it`;
byId("query").oninput = (event) => search(event.target.value);
ask(words[Math.floor(map.length / 2)]);
showWholeMap();
