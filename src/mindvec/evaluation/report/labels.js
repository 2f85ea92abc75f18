// Finds room for the map's labels. A box is { x, y, half }: its center and half its width, in pixels.

const LINE = 16; // the height of a label

const overlap = (a, b) => Math.abs(a.y - b.y) < LINE && Math.abs(a.x - b.x) < a.half + b.half;

// Gives each point a `box` for its label, or none. Earlier points have the first choice.
function placeLabels(points, width, height) {
  const labels = [];
  const markedDots = points.filter(({ mark }) => mark).map(({ x, y }) => ({ x, y, half: 4 }));
  const fits = (box) => box.y >= LINE / 2 && box.y <= height - LINE / 2 && !labels.some((label) => overlap(box, label));
  const isClear = (box) => fits(box) && !markedDots.some((dot) => overlap(box, dot));
  for (const point of points) {
    const { x, y, half, mark } = point;
    if (x < 0 || x > width || y < 0 || y > height) {
      point.box = undefined;
    } else if (mark) {
      point.box = nearestBox(point, width, height, isClear) ?? nearestBox(point, width, height, fits);
    } else {
      // An unmarked word's label takes the place of its dot, or is left out.
      point.box = [y, y - 5, y + 5].map((y) => ({ x: clamp(x, half, width - half), y, half })).find(isClear);
    }
    if (point.box) labels.push(point.box);
  }
}

// A marked word is always labelled, so its label may go to any line of the map.
function nearestBox({ x, y, half }, width, height, isAllowed) {
  let [best, least] = [undefined, Infinity];
  for (let line = LINE / 2; line < height; line += LINE) {
    for (let shift = -240; shift <= 240 && Math.abs(line - y) - LINE / 2 < least; shift += 8) {
      const box = { x: clamp(x + shift, half, width - half), y: line, half };
      const distance = distanceTo(box, x, y) + Math.abs(line - y) / 4; // prefers the dot's own line
      if (distance < least && isAllowed(box)) [best, least] = [box, distance];
    }
  }
  return best;
}

function distanceTo(box, x, y) {
  const across = Math.max(Math.abs(x - box.x) - box.half, 0);
  const down = Math.max(Math.abs(y - box.y) - LINE / 2, 0);
  return Math.sqrt(across * across + down * down);
}
