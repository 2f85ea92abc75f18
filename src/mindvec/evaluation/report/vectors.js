// Nearest neighbours by cosine, and each word's place on the map.

const bytes = Int8Array.from(atob(vectors), (letter) => letter.charCodeAt(0));
const vectorAt = (row) => bytes.subarray(row * dimensions, (row + 1) * dimensions);
const lengths = words.map((_, row) => Math.sqrt(dot(vectorAt(row), vectorAt(row))) || 1);

function dot(a, b) {
  let sum = 0;
  for (let column = 0; column < dimensions; column++) sum += a[column] * b[column];
  return sum;
}

// Ranks the first `count` rows by their cosine to the signed sum of the terms' unit vectors.
function nearest(terms, count = words.length) {
  const sum = new Float32Array(dimensions);
  for (const { row, sign } of terms) {
    vectorAt(row).forEach((value, column) => (sum[column] += (sign * value) / lengths[row]));
  }
  const length = Math.sqrt(dot(sum, sum)) || 1;
  return Array.from({ length: count }, (_, row) => ({ row, cosine: dot(vectorAt(row), sum) / (length * lengths[row]) }))
    .filter(({ row }) => !terms.some((term) => term.row === row))
    .sort((a, b) => b.cosine - a.cosine);
}

// t-SNE has laid out only the first rows. A later row goes to a weighted mean of the places of its
// most similar mapped words. Those far from the most similar one count for little, since a mean of
// two clusters would lie in neither.
function placeOf(row) {
  if (row < map.length) return map[row];
  const similar = nearest([{ row, sign: 1 }], map.length).slice(0, 10);
  const [bestX, bestY] = map[similar[0].row];
  let [sumX, sumY, weights] = [0, 0, 0];
  for (const { row: mapped, cosine } of similar) {
    const [x, y] = map[mapped];
    const weight = Math.exp(8 * cosine) / (1 + (Math.hypot(x - bestX, y - bestY) / 0.1) ** 2);
    [sumX, sumY, weights] = [sumX + weight * x, sumY + weight * y, weights + weight];
  }
  return [sumX / weights, sumY / weights];
}
