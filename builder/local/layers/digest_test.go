package layers

import (
	"errors"
	"os"
	"testing"
)

func TestAHugeSparseFileIsKnownByItsDataAlone(t *testing.T) {
	digestWith := func(writes map[int64]string) string {
		dir := t.TempDir()
		file, err := os.Create(dir + "/lastlog")
		err = errors.Join(err, file.Truncate(1<<40))
		for at, text := range writes {
			_, writeErr := file.WriteAt([]byte(text), at)
			err = errors.Join(err, writeErr)
		}
		sum, digestErr := digest(t.Context(), dir, byCRC)
		if err = errors.Join(err, digestErr, file.Close()); err != nil {
			t.Fatal(err)
		}
		return sum
	}
	want := digestWith(map[int64]string{1 << 39: "a"})
	if digestWith(map[int64]string{1 << 39: "a", 1 << 20: "\x00"}) != want || digestWith(map[int64]string{1 << 38: "a"}) == want {
		t.Error("zeros count, or the place of the data does not")
	}
}
