// Finds text in a frame's path and line, and in its name in each form that the page displays.

function searchTextOf(frame, names, wanted) {
  const fn = frame.function, place = `${placeOf(frame)}:${frame.column}`;
  fn.searchText ??= [fn.name, bareName(fn.name), fn.shortName].join("\n").toLowerCase();
  frame.searchText ??= `${fn.searchText} ${baseName(place)}\n${place}`.toLowerCase();
  // Labels are costly to make for all functions, and add nothing but the part in brackets.
  return wanted.includes("[") ? `${frame.searchText}\n${names.of(fn).toLowerCase()}` : frame.searchText;
}

// Which frames and functions have `query` in them, and which contexts pass through such a frame.
function findMatches(profile, query) {
  const wanted = query.toLowerCase().replace(/(?<=\w)…$/, "");
  const functions = new Uint8Array(profile.functions.length);
  const frames = new Set();
  const matching = Uint8Array.from(profile.frames, (frame) => {
    if (!searchTextOf(frame, profile.names, wanted).includes(wanted)) return 0;
    functions[frame.function.id] = 1;
    frames.add(frame);
    return 1;
  });
  const { caller, frame } = profile.stacks;
  const stacks = new Uint8Array(caller.length);
  for (let stack = 1; stack < stacks.length; stack++)
    stacks[stack] = stacks[caller[stack]] | matching[frame[stack]];
  const contexts = Uint8Array.from(profile.contextStacks, (stack) => stacks[stack]);
  return { frames, functions, contexts };
}
