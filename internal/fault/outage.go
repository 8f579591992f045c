package fault

// Service is an outside service that Handoff depends on. Its value is how a sentence names it.
type Service string

// The services.
const (
	GitHub        Service = "GitHub"
	GitServer     Service = "the git server"
	ModelProvider Service = "the model's provider"
	ImageRegistry Service = "the image's registry"
)

// Outage returns a transient fault that is the service's doing and not a task's, such as a 5xx or a lost connection.
func Outage(service Service, err error) *Fault {
	return &Fault{Kind: Transient, Err: err, Service: service}
}

// RegistryOutage returns an outage of the registry that has the image.
func RegistryOutage(image string, err error) *Fault {
	outage := Outage(ImageRegistry, err)
	outage.Image = image
	return outage
}

// IsOutage reports whether err means that an outside service is not answering.
func IsOutage(err error) bool { return Of(err).Service != "" }
