def seeds(folder):
    (folder / "patch").write_text(
        'diff --git a.c "\\303\\t.c"\nrename from a.c\nrename to "\\303\\t.c"\n--- a.c\n'
        '+++ "\\303\\t.c"\n@@ -1,2 +1,3 @@\n-a\n+b\n c\n+d\n\\ No newline\n@@ -9 +9,0 @@\n-e\n')
    (folder / "baseline").write_text("TN:\nSF:a.c\nFN:1,3,f\nDA:2,1\nDA:1,0,x\nend_of_record\n")
    (folder / "source").write_text("// LCOV_EXCL_START\nf(); // GRCOV_EXCL_BR_LINE\nLCOV_EXCL_STOP")
