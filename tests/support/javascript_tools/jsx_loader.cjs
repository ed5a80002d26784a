const { transformSync } = require("esbuild");

module.exports = (text) => transformSync(text, { loader: "jsx", jsx: "automatic" }).code;
