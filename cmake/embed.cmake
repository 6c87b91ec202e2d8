# Writes the file FROM as a brz_source in the C file TO.
get_filename_component(name ${FROM} NAME)
string(MAKE_C_IDENTIFIER ${name} symbol)
file(READ ${FROM} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${TO} "#include \"jit/recipe.h\"
static const unsigned char text[] = {${bytes}0};
const brz_source brz_source_${symbol} = {\"${name}\", (const char *)text};
")
