const domNode = document.getElementById("operations");
const dark = matchMedia("(prefers-color-scheme: dark)");
// Swagger UI's own dark theme hangs on this class.
const followTheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);

followTheme();
dark.addEventListener("change", followTheme);
// Without a validator, nothing is sent to another host.
SwaggerUIBundle({ domNode, url: domNode.dataset.url, validatorUrl: null, deepLinking: true });
