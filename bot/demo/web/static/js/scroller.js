// Keeps a chat at its newest message, unless the reader has scrolled up to an older one.

const NEAR_PIXELS = 60;

export class Scroller {
  #log;
  #following = true;
  #lastTop = 0;

  constructor(log, content) {
    this.#log = log;
    log.onscroll = () => {
      const below = log.scrollHeight - log.clientHeight - log.scrollTop;
      if (below < NEAR_PIXELS) this.#following = true;
      else if (log.scrollTop < this.#lastTop) this.#following = false;
      this.#lastTop = log.scrollTop;
    };
    // By size, not by message: pictures load, panels unfold and hidden panes appear.
    const sizes = new ResizeObserver(() => this.#following && this.toEnd());
    sizes.observe(log);
    sizes.observe(content);
  }

  toEnd() {
    this.#following = true;
    this.#log.scrollTop = this.#log.scrollHeight;
  }
}
