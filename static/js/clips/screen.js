// Draws a clip's storyboard, whose layout and glyphs are those that the renderer will use.

const SCALE = 0.5;

/** The part of a source's picture that a cropped clip shows, as fractions: x, y, width, height. */
export function cropOf({ size, source }, place) {
  const ratio = size[0] / size[1] / (source[0] / source[1]);
  const [width, height] = [Math.min(1, ratio), Math.min(1, 1 / ratio)];
  return [(1 - width) * place, (1 - height) * place, width, height];
}

export class Screen {
  #canvas;
  #pen;
  #board;
  #outlines;

  constructor(canvas) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext("2d");
  }

  load(board) {
    this.#board = board;
    this.#outlines = board?.outlines.map((path) => new Path2D(path));
    const [width, height] = board?.size ?? [0, 0];
    Object.assign(this.#canvas, { width: width * SCALE, height: height * SCALE });
  }

  /** `still` is the backdrop, `picture` the source's own if there is one, and `crop` may be null. */
  draw(seconds, { still, picture, crop }) {
    const [board, pen] = [this.#board, this.#pen];
    if (!board) return;
    pen.setTransform(SCALE, 0, 0, SCALE, 0, 0);
    if (picture && crop !== null) {
      const sides = [picture.videoWidth ?? picture.naturalWidth, picture.videoHeight ?? picture.naturalHeight];
      const part = cropOf(board, crop).map((fraction, index) => fraction * sides[index % 2]);
      pen.drawImage(picture, ...part, 0, 0, ...board.size);
    } else {
      pen.drawImage(still, 0, 0, ...board.size);
      if (picture) pen.drawImage(picture, ...board.picture);
    }
    if (board.wave) this.#drawWave(seconds);
    const phrase = board.phrases.find(({ start, end }) => start <= seconds && seconds < end);
    if (phrase) this.#drawPhrase(phrase, seconds);
  }

  #drawWave(seconds) {
    const { wave, colours } = this.#board;
    const now = Math.round(seconds * wave.rate);
    const boxes = wave.bars.map(([left, lag, reach]) => {
      const height = Math.max(wave.width, (wave.levels[now - lag] ?? 0) * reach);
      return [left, wave.middle - height / 2, wave.width, height];
    });
    this.#fillRounded(boxes, wave.width / 2, colours.spoken);
  }

  #drawPhrase({ plates, speaker, starts, words }, seconds) {
    const { colours, names, plateRadius } = this.#board;
    this.#fillRounded(plates, plateRadius, colours.plate);
    this.#write(names[speaker], colours.name);
    const spoken = starts.findLastIndex((start) => start <= seconds);
    words.forEach((word, n) => this.#write(word, n === spoken ? colours.spoken : colours.words));
  }

  #fillRounded(boxes, radius, colour) {
    const pen = this.#pen;
    pen.beginPath();
    for (const box of boxes) pen.roundRect(...box, radius);
    pen.fillStyle = colour;
    pen.fill();
  }

  #write(glyphs, colour) {
    const pen = this.#pen;
    pen.fillStyle = colour;
    for (const [outline, size, x, y] of glyphs) {
      pen.save();
      pen.transform(size, 0, 0, -size, x, y);
      pen.fill(this.#outlines[outline]);
      pen.restore();
    }
  }
}
