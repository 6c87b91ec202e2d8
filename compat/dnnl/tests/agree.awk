# agree.awk EXPECTED ACTUAL: the files have the same names, and numbers that are close.
NR == FNR { expected[++count] = $0; next }
{
    wrong = split(expected[++seen], want) != NF || want[1] != $1
    for (i = 2; i <= NF; i++)
        if ($i !~ /^[0-9]/ || ($i - want[i]) ^ 2 > (1e-4 * want[i]) ^ 2) wrong = 1
    if (wrong) print "FAILED: expected " expected[seen] ", but got " $0
    failures += wrong
}
END { exit failures || !seen || seen != count }
