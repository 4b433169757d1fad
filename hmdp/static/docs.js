const reference = document.getElementById("reference");
// What Swagger UI leaves out for screen readers.
const MISSING = {
  ".information-container": { role: "banner" },
  ".scheme-container": { role: "region", "aria-label": "Server and credentials" },
  "section.models": { "aria-label": "Schemas" },
  "#servers": { "aria-label": "Server" },
  "h3.opblock-tag, section.models h4": { "aria-level": 2 },
};

new MutationObserver(() => {
  for (const [selector, attributes] of Object.entries(MISSING)) {
    for (const found of reference.querySelectorAll(selector)) {
      for (const [name, value] of Object.entries(attributes)) found.setAttribute(name, value);
    }
  }
}).observe(reference, { childList: true, subtree: true });
SwaggerUIBundle({ url: reference.dataset.spec, domNode: reference, validatorUrl: null });
