package layers

import "errors"

func mountOverlay(string, string) error { return errors.ErrUnsupported }

func detach(string) error { return errors.ErrUnsupported }
