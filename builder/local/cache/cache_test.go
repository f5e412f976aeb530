package cache

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/layers"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func key(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestAnImageComesBackOnlyWhileItIsWhole(t *testing.T) {
	dir := t.TempDir()
	d, content := Dir(dir+"/cache"), slices.Concat([]byte("disk"), make([]byte, 1<<20))
	disk := write(t, dir+"/first", content)
	c := candidate.Candidate{Schema: candidate.Schema, BuildID: "one", Dir: "/out", RawManifest: []byte(`{"schema":1}`)}
	if err := d.PutImage(key("key"), c, disk); err != nil {
		t.Fatal(err)
	}
	if got, found := d.GetImage(key("key"), disk); !found || got.BuildID != "one" {
		t.Errorf("found %v, build %q", found, got.BuildID)
	}
	if _, found := d.GetImage(key("other"), disk); found {
		t.Error("found under another key")
	}
	if _, found := d.GetImage(key("key"), dir+"/gone"); found {
		t.Error("found without its disk")
	}
	write(t, disk, slices.Concat([]byte("boot"), content[4:]))
	if _, found := d.GetImage(key("key"), disk); found {
		t.Error("a disk that was written to came back")
	}
	if err := d.PutImage(key("newer"), c, disk); err != nil {
		t.Fatal(err)
	}
	for _, place := range []string{"gone/out", "other"} {
		c.Dir = filepath.Join(dir, place)
		if err := d.PutImage(key(filepath.Base(place)), c, disk); err != nil {
			t.Fatal(err)
		}
	}
	if entries, _ := os.ReadDir(d.path("images")); len(entries) != 2 {
		t.Errorf("want one image for each of the two folders that are left, got %v", entries)
	}
}

func TestPruneTakesTheOldestThatIsNotInUse(t *testing.T) {
	day := func(n int) time.Time { return time.Unix(int64(n)*86400, 0) }
	for _, c := range []struct {
		before int
		room   int64
		inUse  string
		want   string
	}{{0, 3, "", ""}, {2, 3, "", "1"}, {0, 2, "", "1"}, {2, 1, "", "12"}, {9, 9, "", "123"}, {0, 2, "1", "2"}, {9, 9, "2", "13"}} {
		d := Dir(t.TempDir())
		store := d.Downloads()
		store.Use(strings.Repeat(cmp.Or(c.inUse, "f"), 64))
		for n := 1; n <= 3; n++ {
			if err := os.Chtimes(write(t, d.path("downloads", strings.Repeat(fmt.Sprint(n), 64)), []byte("x")), day(n), day(n)); err != nil {
				t.Fatal(err)
			}
		}
		entries, _ := d.List()
		removed, err := d.Prune(t.Context(), day(c.before), c.room*entries[0].Bytes, func(string) {})
		got := ""
		for _, e := range removed {
			got += e.Key[:1]
		}
		if store.Close(); got != c.want || err != nil {
			t.Errorf("%+v: removed %q, %v", c, got, err)
		}
	}
}

func TestPruneLeavesTheLayersAndImagesOfARunningBuild(t *testing.T) {
	d, spec := Dir(t.TempDir()), layers.Spec{Name: "later"}
	write(t, d.path("layers", spec.Key(), "layer.json"), []byte("{}"))
	write(t, d.path("images", spec.Key(), "disk"), nil)
	stack, err := layers.New(t.Context(), string(d), true)
	if err != nil || !stack.Has(spec) {
		t.Fatal(err)
	}
	image, err := filelock.HoldDir(d.path("images", spec.Key()))
	if err != nil {
		t.Fatal(err)
	}
	prune := func() int {
		removed, err := d.Prune(t.Context(), time.Now().Add(time.Hour), 0, func(string) {})
		if err != nil {
			t.Fatal(err)
		}
		return len(removed)
	}
	if count := prune(); count != 0 || !stack.Has(spec) {
		t.Errorf("%d were removed", count)
	}
	if _, err := os.Stat(stack.Scratch()); errors.Join(err, stack.Close(), image.Close()) != nil || prune() != 2 {
		t.Errorf("the build's folder is gone, or its entries stay after its end: %v", err)
	}
}

func TestExportClearsUpAfterAKilledOne(t *testing.T) {
	folder, part := t.TempDir(), strings.Repeat("0", 64)+".download.%d.part"
	write(t, folder+"/hpcimage-export-1.tmp/part", nil)
	write(t, folder+"/"+fmt.Sprintf(part, 2), nil)
	for _, name := range []string{fmt.Sprintf(part, 1), "notes.part"} {
		if err := os.Chtimes(write(t, folder+"/"+name, nil), time.Time{}, time.Now().AddDate(0, 0, -1)); err != nil {
			t.Fatal(err)
		}
	}
	_, err := Dir(t.TempDir()).Export(t.Context(), folder, nil)
	if left, _ := fs.Glob(os.DirFS(folder), "*"); err != nil || !slices.Equal(left, []string{fmt.Sprintf(part, 2), "notes.part"}) {
		t.Errorf("left %q, %v", left, err)
	}
}

func TestImportLeavesOutWhatIsDamaged(t *testing.T) {
	from, to, folder := Dir(t.TempDir()), Dir(t.TempDir()), filepath.Join(t.TempDir(), "ci cache")
	var said []string
	say := func(text string) { said = append(said, text) }
	if imported, err := to.Import(t.Context(), folder, say); err != nil || len(imported) != 0 {
		t.Fatalf("from a missing folder: %v, %v", imported, err)
	}
	for _, text := range []string{"good", "bad"} {
		write(t, from.path("downloads", key(text)), []byte(text))
	}
	for _, want := range []int{2, 0} {
		if exported, err := from.Export(t.Context(), folder, say); err != nil || len(exported) != want {
			t.Fatalf("exported %v, %v", exported, err)
		}
	}
	write(t, filepath.Join(folder, key("bad")+endings[Download]), []byte("worse"))
	write(t, filepath.Join(folder, key("layer")+endings[Layer]), []byte("no archive"))
	imported, err := to.Import(t.Context(), folder, say)
	if err != nil || len(imported) != 1 || imported[0].Key != key("good") || strings.Count(strings.Join(said, "\n"), "Leaving out") != 2 {
		t.Fatalf("imported %v, %v, and said %q", imported, err, said)
	}
	if removed, err := to.Prune(t.Context(), time.Now(), 0, say); err != nil || len(removed) != 1 {
		t.Fatalf("removed %v, %v", removed, err)
	}
	if left, err := to.List(); err != nil || len(left) != 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
