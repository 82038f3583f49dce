// Sets comments, strings and keywords apart in C, C++ and Rust. It is only an aid to the eye, so it
// looks at one block of lines at a time and does not parse.

const KEYWORDS = "as async auto await break case catch class const constexpr continue default " +
  "delete do else enum extern fn for goto if impl in inline let loop match mod mut namespace new " +
  "private protected pub public return sizeof static struct switch template throw trait try " +
  "typedef typename union unsafe use using virtual where while";
const TOKEN = new RegExp([
  /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/.source,
  /(?<string>"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])')/.source,
  `(?<keyword>(?<![^\\n])[ \\t]*#[ \\t]*[a-z]+|\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`,
].join("|"), "g");

// For each character of `text`, the kind of its token, if it has one.
function tokenKinds(text) {
  const kinds = new Array(text.length);
  const commentEnd = text.search(/^[ \t]*\*+\/|[ \t]\*+\/[ \t]*$/m);
  const startsInComment = commentEnd >= 0 && !text.slice(0, commentEnd).includes("/*");
  TOKEN.lastIndex = startsInComment ? text.indexOf("*/", commentEnd) + 2 : 0;
  kinds.fill("comment", 0, TOKEN.lastIndex);
  for (let match; (match = TOKEN.exec(text)); )
    kinds.fill(Object.keys(match.groups).find((kind) => match.groups[kind]), match.index, TOKEN.lastIndex);
  return kinds;
}

function colourText(node, kinds) {
  const pieces = [];
  for (let start = 0, end = 1; end <= node.length; end++) {
    if (end < node.length && kinds[end] === kinds[start]) continue;
    const text = node.data.slice(start, end);
    pieces.push(kinds[start] ? element("i", { className: kinds[start] }, text) : text);
    start = end;
  }
  node.replaceWith(...pieces);
}

// `lines` are the code elements of consecutive lines.
function colourSyntax(lines) {
  const text = lines.map((code) => code.textContent).join("\n");
  if (text.length > 100000) return; // generated or minified
  const kinds = tokenKinds(text);
  let at = 0;
  for (const code of lines) {
    for (const part of [...code.childNodes]) {
      const node = part.firstChild ?? part;
      if (node.nodeType === Node.TEXT_NODE) colourText(node, kinds.slice(at, (at += node.length)));
    }
    at++;
  }
}
