package azure

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ImageID names an image definition in a gallery.
type ImageID struct{ Subscription, Group, Gallery, Name string }

func (id ImageID) String() string {
	return groupID(id.Subscription, id.Group) + "/providers/Microsoft.Compute/galleries/" + id.Gallery + "/images/" + id.Name
}

// VersionID names one version of an image.
type VersionID struct {
	Image  ImageID
	Number Number
}

func (id VersionID) String() string { return id.Image.String() + "/versions/" + id.Number.String() }

// Short is for messages.
func (id VersionID) Short() string {
	return id.Image.Gallery + "/" + id.Image.Name + "/" + id.Number.String()
}

func groupID(subscription, group string) string {
	return "/subscriptions/" + subscription + "/resourceGroups/" + group
}

var (
	imagePath   = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/Microsoft\.Compute/galleries/([^/]+)/images/([^/]+)$`)
	groupName   = regexp.MustCompile(`^[-\p{L}\p{N}_.()]{0,89}[-\p{L}\p{N}_()]$`)
	galleryName = regexp.MustCompile(`^[A-Za-z0-9]([\w.]{0,78}[A-Za-z0-9])?$`)
	imageName   = regexp.MustCompile(`^[A-Za-z0-9]([-\w.]{0,78}[A-Za-z0-9])?$`)
)

// ParseImageID reads a resource ID, or GROUP/GALLERY/IMAGE, which leaves the subscription empty.
func ParseImageID(text string) (ImageID, error) {
	var id ImageID
	if m := imagePath.FindStringSubmatch(text); m != nil {
		id = ImageID{m[1], m[2], m[3], m[4]}
	} else if parts := strings.Split(text, "/"); len(parts) == 3 {
		id = ImageID{"", parts[0], parts[1], parts[2]}
	} else {
		return id, usage(fmt.Errorf("%q is not an image definition: give GROUP/GALLERY/IMAGE, or its resource ID", text))
	}
	return id, id.check()
}

func (id ImageID) check() error {
	var m mistakes
	m.when(!groupName.MatchString(id.Group), "%q is not a resource group's name: use up to 90 letters, digits and _-.(), with no dot at the end", id.Group)
	m.when(!galleryName.MatchString(id.Gallery), "%q is not a gallery's name: use up to 80 letters and digits, with _ and . inside, and no hyphen", id.Gallery)
	m.when(!imageName.MatchString(id.Name), "%q is not an image definition's name: use up to 80 letters and digits, with _, . and - inside", id.Name)
	return m.err()
}

// ParseVersionID reads a resource ID, or GROUP/GALLERY/IMAGE/VERSION.
func ParseVersionID(text string) (VersionID, error) {
	cut := strings.LastIndex(text, "/")
	image := text[:max(cut, 0)]
	if strings.HasPrefix(text, "/") {
		image = strings.TrimSuffix(image, "/versions")
	}
	id, imageErr := ParseImageID(image)
	number, numberErr := ParseNumber(text[cut+1:])
	return VersionID{id, number}, errors.Join(imageErr, numberErr)
}

// Number is a version's name. The highest one that is not excluded is the latest, whatever its age.
type Number [3]int32

// ParseNumber reads a number such as 1.2.3.
func ParseNumber(text string) (n Number, err error) {
	for i, field := range strings.SplitN(text, ".", len(n)) {
		parsed, _ := strconv.ParseUint(field, 10, 31) // the comparison below finds every mistake
		n[i] = int32(parsed)
	}
	if n.String() != text {
		return n, usage(fmt.Errorf("%q is not a gallery version: use three numbers below 2147483648 without leading zeros, such as 2026.1225.1", text))
	}
	return n, nil
}

func (n Number) String() string { return fmt.Sprintf("%d.%d.%d", n[0], n[1], n[2]) }

// Compare orders numbers as a gallery does.
func (n Number) Compare(other Number) int { return slices.Compare(n[:], other[:]) }

// Region gives "westus" for "West US", which is how a gallery answers.
func Region(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "")) }
