"""Records, settings and rules that every layer shares. Needs only numpy and safetensors."""
