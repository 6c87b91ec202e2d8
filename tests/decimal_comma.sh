#!/bin/sh
# Makes a locale with a decimal comma in the folder given, without the system's locale sources.
cd "$1" || exit
printf '%s\n' '<code_set_name> COMMA' CHARMAP '<U0000>..<U007F> \x00' 'END CHARMAP' >comma.map
printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' |
    localedef --quiet --force --charmap=./comma.map ./decimal_comma
test -s decimal_comma/LC_NUMERIC
