# Writes ${symbol}.c, which holds the text of ${files} as one string.
set(text "")
foreach(file IN LISTS files)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escapes "${digits}")
  string(APPEND text "${escapes}")
endforeach()
file(WRITE ${symbol}.c "const char ${symbol}[] = \"${text}\";\n")
