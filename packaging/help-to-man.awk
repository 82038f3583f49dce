# Turns the --help of one command into a man page. NAME, SUMMARY and VERSION are in the environment.
#
# Help is a usage line, prose with indented examples, and lists. A list has a title that ends in a
# colon, and rows of "  TERM  text", whose text may go on in lines that are indented further.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return text ~ /^\./ ? "\\&" text : text
}

function end_example() {
    if (in_example)
        print ".fi\n.RE"
    in_example = 0
}

function begin_list(title) {
    list = title
    if (title == "Commands")
        print ".SH COMMANDS"
    else if (!has_options++)
        print ".SH OPTIONS"
    if (title != "Commands" && title != "Options")
        print ".SS " escape(title)
}

function print_row(row,    term) {
    term = row
    sub(/  .*/, "", term)
    row = substr(row, length(term) + 1)
    sub(/^ +/, "", row)
    print ".TP"
    if (list == "Commands")
        print "\\fB" escape(name "-" term) "\\fR(1)"
    else
        print "\\fB" escape(term) "\\fR"
    if (row != "")
        print escape(row)
}

BEGIN {
    name = ENVIRON["NAME"]
    summary = ENVIRON["SUMMARY"]
    printf ".TH %s 1 \"\" \"%s\" \"User Commands\"\n", escape(toupper(name)), ENVIRON["VERSION"]
    print ".nh\n.ad l\n.SH NAME"
    print escape(name " - " tolower(substr(summary, 1, 1)) substr(summary, 2))
}

NR == 1 {
    print ".SH SYNOPSIS\n" escape(substr($0, length("Usage: ") + 1)) "\n.SH DESCRIPTION"
    after_blank = has_heading = 1
    next
}

/^$/ {
    end_example()
    after_blank = 1
    list = ""
    next
}

after_blank && /^[A-Z][^.,]*:$/ && length($0) < 40 && !/^For example/ {
    begin_list(substr($0, 1, length($0) - 1))
    after_blank = has_heading = 0
    next
}

list && /^   / { sub(/^ +/, ""); print escape($0); next }
list { print_row(substr($0, 3)); next }

after_blank && !has_heading { print ".PP" }
{ after_blank = has_heading = 0 }

/^  / {
    if (!in_example++)
        print ".RS\n.nf"
    print escape(substr($0, 3))
    next
}

{ end_example(); print escape($0) }

END {
    end_example()
    print ".SH SEE ALSO"
    if (name != "profmill")
        print "\\fBprofmill\\fR(1)\n.PP"
    print "The manual is in \\fIshare/doc/profmill\\fR, below the installation\\(aqs prefix."
}
