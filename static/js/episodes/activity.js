// A tap ends with mouse events, and only they take the focus from a field.
const PRESSES = ["pointerdown", "pointermove", "pointerup", "pointercancel", "mousedown", "mouseup"];

/** Whether the user is in the middle of typing or dragging. Fires "idle" when that ends. */
class Activity extends EventTarget {
  #field = null;
  #pressing = false;

  constructor() {
    super();
    document.addEventListener("input", ({ target }) => (this.#field = target), true);
    for (const name of ["change", "focusout"]) {
      document.addEventListener(name, () => this.#set(null, this.#pressing), true);
    }
    for (const name of PRESSES) {
      // A select's own popup swallows the release.
      const pressed = ({ buttons, target }) => buttons > 0 && !target.closest?.("select");
      document.addEventListener(name, (event) => this.#set(this.#field, pressed(event)), true);
    }
  }

  get busy() {
    return this.#pressing || Boolean(this.#field?.isConnected);
  }

  /** Whatever moves while a button is down would take the click away from under it. */
  afterPress(draw) {
    if (this.#pressing) this.addEventListener("idle", draw, { once: true });
    else draw();
  }

  #set(field, pressing) {
    const wasBusy = this.busy;
    this.#field = field;
    this.#pressing = pressing;
    // After the click or change that ended it has been handled.
    if (wasBusy && !this.busy) setTimeout(() => this.dispatchEvent(new Event("idle")));
  }
}

export const activity = new Activity();
