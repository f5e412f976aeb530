package live

import (
	"testing"
	"time"
)

func TestASessionWaitsTenMinutesByDefault(t *testing.T) {
	if got := (Session{}).machine().Patience; got != 10*time.Minute {
		t.Errorf("got %s", got)
	}
}
