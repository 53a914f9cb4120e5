// Keeps a chat at its newest message, unless the reader has scrolled up to an older one.

const NEAR_PIXELS = 60;

export class Scroller {
  #log;
  #following = true;
  #lastHeight = 0;

  constructor(log, content) {
    this.#log = log;
    log.onscroll = () => {
      const below = log.scrollHeight - log.clientHeight - log.scrollTop;
      // A card that shrinks scrolls the log too, and that is not the reader's doing.
      if (log.scrollHeight === this.#lastHeight) this.#following = below < NEAR_PIXELS;
    };
    // By size, not by message: pictures load, panels unfold and hidden panes appear.
    const sizes = new ResizeObserver(() => {
      this.#lastHeight = log.scrollHeight;
      if (this.#following) this.toEnd();
    });
    sizes.observe(log);
    sizes.observe(content);
  }

  toEnd() {
    this.#following = true;
    this.#log.scrollTop = this.#log.scrollHeight;
  }
}
