// Finds the words that are spelled like an unknown word.

const lowerCaseWords = words.map((word) => word.toLowerCase());

// Counts the characters to drop, add, replace or swap with the next. Counting stops above `most`.
function editDistance(a, b, most) {
  if (Math.abs(a.length - b.length) > most) return Infinity;
  if (a === b) return 0;
  if (!most) return Infinity;
  let same = 0;
  while (a[same] === b[same]) same++;
  const skips = [[1, 0], [0, 1], [1, 1]];
  if (a[same] === b[same + 1] && a[same + 1] === b[same]) skips.push([2, 2]);
  return 1 + Math.min(...skips.map(([i, j]) => editDistance(a.slice(same + i), b.slice(same + j), most - 1)));
}

// Returns rows, best first: other cases, one edit, completions, two edits, and words that hold the text.
function closeSpellings(text) {
  const typed = text.toLowerCase();
  const mostEdits = typed.length > 4 ? 2 : typed.length > 2 ? 1 : 0;
  const rank = (word) =>
    Math.min(editDistance(typed, word, mostEdits), word.startsWith(typed) ? 1.5 : word.includes(typed) ? 3 : Infinity);
  return lowerCaseWords
    .map((word, row) => ({ row, rank: rank(word) }))
    .filter(({ rank }) => rank < Infinity)
    .sort((a, b) => a.rank - b.rank);
}
