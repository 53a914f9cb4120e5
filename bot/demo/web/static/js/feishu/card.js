// Card JSON 2.0: one function for each tag.

import { element } from "../dom.js";
import { picture } from "../parts.js";
import { markdown } from "./text.js";

/** `files` are the card's pictures in reading order. */
export function drawCard({ header, body }, files, tap) {
  const card = { pictures: files.values(), tap };
  return element("div.card", {}, header && drawHeader(header), stack(body.elements, card));
}

function drawHeader({ title, subtitle, template = "default" }) {
  const titles = [element("h3", {}, title.content), subtitle && element("p", {}, subtitle.content)];
  return element("header", { dataset: { template } }, titles);
}

function stack(elements = [], card) {
  return element(
    "div.stack",
    {},
    elements.map((each) => draw(each, card)),
  );
}

function draw(component, card) {
  const known = Object.hasOwn(TAGS, component.tag);
  return known ? TAGS[component.tag](component, card) : element("code", {}, `<${component.tag}>`);
}

function words({ text_size: size = "normal", text_color: color = "default" }, content) {
  return element("div.text", { dataset: { size, color } }, content);
}

function cssWidth(width = "default") {
  return { fill: "100%", default: "" }[width] ?? width;
}

const TAGS = {
  plain_text: (text) => words(text, text.content),
  markdown: (text) => words(text, markdown(text.content)),
  div: ({ text }, card) => draw(text, card),
  hr: () => element("hr"),

  img({ alt, title, scale_type: scale = "crop_center" }, card) {
    const caption = title && element("figcaption", {}, title.content);
    const file = card.pictures.next().value;
    return element(
      "figure",
      { dataset: { scale } },
      caption,
      picture(file, alt.content || file.name),
    );
  },

  column_set({ columns, flex_mode: mode = "none" }, card) {
    return element(
      "div.columns",
      { dataset: { mode } },
      columns.map((each) => draw(each, card)),
    );
  },

  column({ elements, width = "auto", weight = 1 }, card) {
    const column = stack(elements, card);
    column.style.flex = width === "weighted" ? `${weight} 1 0` : `0 1 ${width}`;
    return column;
  },

  collapsible_panel({ header, elements, expanded = false, border }, card) {
    return element(
      border ? "details.bordered" : "details",
      { open: expanded, dataset: { key: `panel ${header.title.content}` } },
      element("summary", {}, draw(header.title, card)),
      stack(elements, card),
    );
  },

  form({ elements }, card) {
    return element("form", { onsubmit: (event) => event.preventDefault() }, stack(elements, card));
  },

  input(input) {
    const { name = "", input_type: type = "text", label, placeholder } = input;
    const shared = {
      name,
      defaultValue: input.default_value ?? "",
      placeholder: placeholder?.content ?? "",
      ariaLabel: (label ?? placeholder)?.content ?? name,
      maxLength: input.max_length ?? 1000,
      required: input.required ?? false,
      dataset: { key: `input ${name}` },
    };
    const field =
      type === "multiline_text"
        ? element("textarea", { ...shared, rows: input.rows ?? 5 })
        : element("input", { ...shared, type });
    return element("label", {}, label?.content, field);
  },

  button({ text, type = "default", width, name, behaviors, form_action_type: action }, card) {
    // Never type="submit": Enter in a field would then press the first button, and so decide.
    const button = element(
      "button",
      {
        type: action === "reset" ? "reset" : "button",
        dataset: { type },
        style: { width: cssWidth(width) },
      },
      text.content,
    );
    button.onclick = () => {
      const { form } = button;
      if (action === "reset" || (form && !form.reportValidity())) return;
      const fields = [...(form?.querySelectorAll("input, textarea") ?? [])];
      const typed = Object.fromEntries(fields.map((field) => [field.name, field.value]));
      card.tap(button, { name, data: behaviors?.[0]?.value, form: typed });
    };
    return button;
  },
};
