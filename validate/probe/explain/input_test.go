package explain

import (
	"archive/tar"
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"os/exec"
	"slices"
	"strings"
	"testing"

	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const dmesg = "[   12.345678] NVRM: API mismatch: the client has the version 550.54.15, but\n" +
	"[   12.345679] NVRM: this kernel module has the version 535.161.08.\n"

func piped(t *testing.T, log string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(log)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", argv, err)
	}
	return string(out)
}

func tarred(files ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i, content := range files {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint("log", i), Mode: 0o644, Size: int64(len(content))})
		_, _ = w.Write([]byte(content))
	}
	w.Close()
	return out.String()
}

// journalled is `journalctl -o json`, which gives a message as its bytes if it has a control character or is no UTF-8.
func journalled(open, between, end string) form {
	return eachLine(func(line string) string {
		numbers := strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", []byte("\x1b[0m"+line)), "[]"), " ", between)
		return open + numbers + end
	})
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	var picture, photo bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64)))
	_ = jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 64)), nil)
	wide, _ := utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(notReady)
	healthy := readFile(t, "healthy.log")
	refused := func(name, log, want string) {
		t.Helper()
		if d, err := Log(strings.NewReader(log)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v and %v, want %q and a next step", name, d.causes(), err, want)
		}
	}
	for name, c := range map[string]struct{ log, want string }{
		"PNG":      {picture.String(), "a picture"},
		"JPEG":     {photo.String(), "a picture"},
		"bzip2 -1": {piped(t, notReady, "bzip2", "-1"), "bzcat"},
		"bzip2 -9": {piped(t, notReady, "bzip2", "-9"), "bzcat"},
		"xz":       {piped(t, notReady, "xz"), "xzcat"},
		"zstd":     {piped(t, notReady, "zstd"), "zstdcat"},
		"lz4":      {piped(t, notReady, "lz4"), "lz4cat"},
		"zip":      {piped(t, notReady, "zip", "-q"), "unzip"},
		"UTF-32":   {wide, "iconv"},
	} {
		refused(name, c.log, c.want)
		refused(name+" before text", c.log+dmesg, c.want)
		refused(name+" after text", healthy+c.log, c.want)
		refused(name+" in gzip", gzipped(c.log), c.want)
		refused(name+" in tar", tarred(healthy, c.log), c.want)
	}
	for name, c := range map[string]struct{ log, want string }{
		"empty":             {"", "no text"},
		"blank":             {" \r\n\n", "no text"},
		"only a mark":       {"\xff\xfe", "no text"},
		"zeros":             {strings.Repeat("\x00", 9000), "no text"},
		"empty gzip":        {gzipped(""), "no text"},
		"unknown binary":    {junk(5000), "binary"},
		"lzma":              {piped(t, healthy, "xz", "--format=lzma"), "binary"},
		"PDF":               {"%PDF-1.7\n1 0 obj\n", "pdftotext"},
		"a program":         {"\x7fELF\x02\x01\x01\x00" + notReady, "program"},
		"tar of gzip":       {tarred(gzipped(notReady)), "--to-command 'zcat -f'"},
		"tar.gz of gzip":    {gzipped(tarred(dmesg, gzipped(notReady))), "--to-command 'zcat -f'"},
		"gzip twice":        {gzipped(gzipped(notReady)), "zcat"},
		"gzip before text":  {gzipped(notReady) + dmesg, "zcat"},
		"gzip before a bit": {gzipped(notReady) + "ok\n", "zcat"},
		"gzip after UTF-16": {forms["UTF-16LE"](healthy) + gzipped(notReady), "zcat"},
	} {
		refused(name, c.log, c.want)
	}
	for size := 4080; size < 4100; size++ {
		refused(fmt.Sprint("gzip after ", size), strings.Repeat("x", size)+gzipped(notReady), fmt.Sprint("byte ", size+1))
	}
}

// wantLines requires the messages notReady and dmesg on these lines.
func wantLines(t *testing.T, name, log string, want ...int) {
	t.Helper()
	d, err := Log(strings.NewReader(log))
	var lines []int
	for _, f := range d.Findings {
		lines = append(lines, f.Lines[0])
	}
	if slices.Sort(lines); err != nil || !slices.Equal(slices.Compact(lines), want) {
		t.Errorf("%s: got findings on the lines %v and %v, want %v", name, lines, err, want)
	}
}

func TestLogsOfAnyEncodingsCanBeJoined(t *testing.T) {
	encodings := map[string]form{
		"UTF-8": replaced(), "LE": forms["UTF-16LE"], "BE": forms["UTF-16BE"],
		"LE without BOM": forms["UTF-16 without BOM"], "BE without BOM": encoded(utf16.BigEndian, utf16.IgnoreBOM),
	}
	for first, one := range encodings {
		for second, other := range encodings {
			for _, size := range []int{0, 1, 1990, 1991, 1992, 1993, 4003, 4004} {
				job := "job " + strings.Repeat("x", size) + " Größe 上 ██ 🙂\r\n" + notReady
				wantLines(t, fmt.Sprint(first, ", ", second, size), one(job+"\r\n")+other(dmesg), 2, 3)
				wantLines(t, fmt.Sprint(first, " unended, ", second, size), one(job)+other(dmesg), 2)
				if got := diagnose(t, one(job)+other(dmesg)).causes(); !slices.Equal(got, diagnose(t, job+dmesg).causes()) {
					t.Errorf("%s unended, %s: got %v", first, second, got)
				}
			}
			wantLines(t, first+", a hole, "+second, one(notReady+"\n")+strings.Repeat("\x00", 513)+other(dmesg), 1, 2)
		}
		const quote = "Größe 上 🙂: " + notReady
		if got := diagnose(t, dmesg+one("next job\n"+quote+"\n")).Findings; !strings.Contains(fmt.Sprint(got), quote) {
			t.Errorf("%s: the quote is lost in %v", first, got)
		}
	}
}

func TestAJournalsBytesAreRead(t *testing.T) {
	log := "starting\n" + notReady + "\n" + strings.TrimSpace(dmesg)
	compact := journalled(`{"PRIORITY":"6","MESSAGE":[`, ",", `],"_PID":"81"}`)
	wantLines(t, "json", compact(log), 2, 3)
	wantLines(t, "json, in UTF-16", forms["UTF-16LE"](compact(log)), 2, 3)
	wantLines(t, "json in JSON", eachLine(quoted)(compact(log)), 2, 3)
	wantLines(t, "a field given twice", journalled(`{"MESSAGE":[[1],[`, ",", `]]}`)(log), 2, 3)
	wantLines(t, "a newline in a message", `{"MESSAGE":[111,10,107]}`+"\n"+compact(notReady), 2)
	wantLines(t, "cut off", `{"MESSAGE":[111,10`+"\n"+notReady+"\n"+dmesg, 2, 3)
	pretty := journalled("{\n\t\"MESSAGE\" : [\n\t\t", ",\n\t\t", "\n\t]\n}\n")(notReady)
	wantLines(t, "json-pretty", pretty+dmesg, 2, 1+strings.Count(pretty, "\n"))
	for size := 4060; size < 4100; size++ {
		wantLines(t, fmt.Sprint("after ", size), strings.Repeat("x", size)+"\n"+compact(notReady), 2)
	}
}

func TestStrayBytesDoNotRefuseALog(t *testing.T) {
	healthy := readFile(t, "healthy.log")
	for name, log := range map[string]string{
		"a hole, as after a crash": healthy + strings.Repeat("\x00", 1<<20) + healthy,
		"NULs":                     strings.ReplaceAll(healthy, "\n", "\x00\n"),
		"Latin-1":                  strings.ReplaceAll(healthy, "e", "\xe9"),
		"line noise":               junk(200) + healthy + junk(200),
		"backspaces and bells":     healthy + strings.Repeat("50%\b\b\b\a", 999),
		"Russian in UTF-16":        forms["UTF-16LE"](strings.Repeat("задание завершено\r\n", 50)),
		"a mention of a format":    healthy + "\xe9 %PDF-1.7\n",
		"tar":                      tarred(healthy, healthy),
	} {
		wantLines(t, name, log)
		wantLines(t, name+", then a fault", log+"\n"+notReady, 2+strings.Count(log, "\n"))
	}
}

func TestAFaultIsFoundInAnyAmountOfNoise(t *testing.T) {
	noise := strings.ReplaceAll(junk(1<<20), "\n", "")
	wantLines(t, "noise", noise+"\n"+notReady+"\n"+noise, 2)
}
