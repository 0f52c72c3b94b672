def sizeof(objType):
    """sizeof(objType)
--

Return the size in bytes of the C type behind a struct or handle class."""
    return row_of_class(objType, "objType").size
