// Uploads a picture as soon as it is chosen. It is shrunk first, since a proxy may allow only 1 MB.

import { middleware } from "./forms.js";
import { element, on } from "./page.js";

const SIDE = 768; // more than the server keeps, since a browser's scaling is coarser than Pillow's

// Our Content-Security-Policy allows an image from `data:`, and not from `blob:`.
const load = (file) =>
  new Promise((resolve, reject) => {
    const [reader, image] = [new FileReader(), new Image()];
    reader.onerror = image.onerror = reject;
    reader.onload = () => (image.src = reader.result);
    image.onload = () => resolve(image);
    reader.readAsDataURL(file);
  });

async function shrink(file) {
  const image = await load(file);
  const middle = Math.min(image.width, image.height);
  const side = Math.min(SIDE, middle);
  const canvas = element("canvas", { width: side, height: side });
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", imageSmoothingQuality: "high" });
  context.fillRect(0, 0, side, side);
  context.drawImage(image, (image.width - middle) / 2, (image.height - middle) / 2, middle, middle, 0, 0, side, side);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.9));
}

middleware.push(async (form, fields, send) => {
  if (form.id !== "picture-form") return send(fields);
  const input = form.querySelector("[type=file]");
  const [file] = input.files;
  input.value = ""; // so that the same file can be chosen again after a failure
  // What the browser cannot read is not a photo. Its start is enough for the server to say so.
  const small = await shrink(file).catch(() => null);
  const body = new FormData();
  body.append("file", small || file.slice(0, 900 * 1024), "picture");
  return send(body);
});
on("click", "[data-chooses-picture]", (button) => button.form.getAttribute("aria-busy") || button.form.querySelector("[type=file]").click());
on("change", "#picture-form [type=file]", ({ files, form }) => files.length && form.dispatchEvent(new Event("submit", { bubbles: true, cancelable: true })));
