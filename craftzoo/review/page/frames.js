// One recording's frames, fetched in blocks and kept while they are recent.

import { getBytes } from "./server.js";

const BLOCK = 24;
const BLOCKS_KEPT = 8;

export class Frames {
  #blocks = new Map();

  constructor(number, length) {
    Object.assign(this, { number, length });
  }

  /** The picture of `frame`. The block after it is fetched meanwhile. */
  async picture(frame) {
    const first = frame - (frame % BLOCK);
    const pictures = await this.#block(first);
    if (first + BLOCK < this.length) this.#block(first + BLOCK).catch(() => {});
    return pictures[frame - first];
  }

  #block(first) {
    const block = this.#blocks.get(first) ?? this.#fetch(first);
    this.#blocks.delete(first);
    this.#blocks.set(first, block);
    if (this.#blocks.size > BLOCKS_KEPT) this.#blocks.delete(this.#blocks.keys().next().value);
    return block;
  }

  async #fetch(first) {
    const bytes = await getBytes("frames", { number: this.number, first, count: BLOCK }).catch((error) => {
      this.#blocks.delete(first);
      throw error;
    });
    const view = new DataView(bytes);
    const files = [];
    for (let at = 0; at < bytes.byteLength; at += 4 + view.getUint32(at)) {
      files.push(new Blob([bytes.slice(at + 4, at + 4 + view.getUint32(at))]));
    }
    return Promise.all(files.map((file) => createImageBitmap(file)));
  }
}
