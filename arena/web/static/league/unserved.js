// Browsers run no modules from a file, so an exported site that is opened that way says what to do.

if (location.protocol === "file:") {
  const message = document.createElement("p");
  message.className = "message";
  message.textContent =
    "This site needs a web server. To try it, run 'python -m http.server -b 127.0.0.1' in its folder.";
  document.querySelector("main").append(message);
}
