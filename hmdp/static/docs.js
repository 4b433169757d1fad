const reference = document.getElementById("reference");
SwaggerUIBundle({ url: reference.dataset.spec, domNode: reference, validatorUrl: null });
